/* Compiles `if EXPR` for one site. A comparison that could only mislead is refused. */
#pragma once

#include "resolve/scope.h"

/* Compiles the condition of the scope's spec. `value_names` are those of its values, in order. */
struct error *resolve_filter(struct scope *scope, const string_vector *value_names,
			     const struct expr **out) MUST_CHECK;
