/* Which lines of the source have set the register that holds a value at a point. */
#pragma once

#include "dwarf/expression.h"

/* Whether on every path it was code of that line. */
bool register_is_set_by_line(const struct eval_context *context, uint64_t number, uint32_t line);
/*
 * LLVM may move all of a line's code down to where its result is needed, past the calls of later
 * lines. Whether the point is such a place, and a later line has set a register of the location.
 */
bool location_is_set_past_line(const struct eval_context *context, const struct location *location,
			       uint32_t line);
