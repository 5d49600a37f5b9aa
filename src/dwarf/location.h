/* Where a variable is at one address and view. */
#pragma once

#include "dwarf/expression.h"

/*
 * The location of a variable's DIE. Unless the context `is_in_scope` of the variable, only a static
 * location or a location list counts.
 */
struct location die_location(const struct eval_context *context, const struct die *die,
			     bool is_in_scope);
/* Evaluates one location expression, which comes from `unit`. */
struct location evaluate_location(const struct eval_context *context, struct dwarf_unit *unit,
				  struct bytes expression);
/* The variable's slot, if clang gives it at that line a value that is yet to be stored; else none.
 */
struct location die_slot_before_line(const struct eval_context *context, const struct die *die,
				     uint32_t line);
