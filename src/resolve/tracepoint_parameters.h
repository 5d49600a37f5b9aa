/* The parameters of a tracepoint, each of which fills one word of its program's context. */
#pragma once

#include "resolve/scope.h"

/* Makes them the scope's variables, and sets its prototype if they are known. */
struct error *scope_add_tracepoint_parameters(struct scope *scope) MUST_CHECK;
/* $argN. scope_load_variables() must have run, as for the next. */
struct error *scope_tracepoint_argument(struct scope *scope, uint64_t number, struct object *out)
	MUST_CHECK;
/* The error for a name that is no parameter. */
struct error *scope_no_tracepoint_parameter(struct scope *scope, const char *name) MUST_CHECK;
