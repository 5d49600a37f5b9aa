/* Evaluates an expression at one site, by the rules of C and of raw fetches. */
#pragma once

#include "resolve/operand.h"

/* Gives the value's object, and the :TYPE to show it with. */
struct error *scope_value(struct scope *scope, const struct spec_value *value, struct operand *out)
	MUST_CHECK;
/* The spec's filter, as an expression that gives 1 or 0, and never fails. */
struct error *scope_filter(struct scope *scope, const struct expr **out) MUST_CHECK;
