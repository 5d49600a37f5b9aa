/* Local structs that LLVM keeps member by member, and not in one place in the frame. */
#pragma once

#include "dwarf/expression.h"

/* Sets `may_be_set_later` in those of a point's variables that may have another line's member. */
void split_structs_check(const struct eval_context *context, struct variable *variables,
			 size_t count);
