/* Rewrites the locations that DWARF gives into forms that a plan can compute at the site. */
#pragma once

#include "resolve/scope.h"

/* Sets the scope's `frame` and `entry`, if an entry probe can bring values to its site. */
struct error *scope_load_frame(struct scope *scope) MUST_CHECK;
/* A variable from DWARF, as the plan can reach it. */
struct error *scope_adopt(struct scope *scope, const struct variable *variable, struct object *out)
	MUST_CHECK;
/* `value` in the form that holds at the site: see EXPR_ARGUMENT, EXPR_AT_ENTRY and EXPR_ADDRESS. */
const struct expr *scope_finish(struct scope *scope, const struct expr *value);
