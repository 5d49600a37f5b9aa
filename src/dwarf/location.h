/* Where a variable is at a site. */
#pragma once

#include "dwarf/expression.h"

/* Unless the site `is_in_scope`, only a location that names the site's address counts. */
struct location die_location(const struct eval_context *context, const struct die *die,
			     bool is_in_scope);
/* Evaluates one location expression, which comes from `unit`. */
struct location evaluate_location(const struct eval_context *context, struct dwarf_unit *unit,
				  struct bytes expression);
