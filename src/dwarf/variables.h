/* Making a struct variable from a DIE, for both locals and globals. */
#pragma once

#include "dwarf/expression.h"

struct variable variable_of(const struct eval_context *context, const struct die *die,
			    enum variable_kind kind, bool is_in_scope);
