/* Evaluates the syntax of a fetch to an object, by the rules of C and of raw fetches. */
#pragma once

#include "resolve/scope.h"

struct error *scope_fetch(struct scope *scope, const struct fetch *fetch, struct object *out)
	MUST_CHECK;
struct error *scope_member(struct scope *scope, const struct object *whole, const char *name,
			   struct object *out) MUST_CHECK;
