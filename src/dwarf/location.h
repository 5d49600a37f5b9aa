/* Where a variable is at one address and view. */
#pragma once

#include "dwarf/contradictions.h"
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
struct early_value die_early_value(const struct eval_context *context, const struct die *die,
				   uint32_t line);
