/* The expressions that hold no other, except for names: $words, registers, symbols and literals. */
#pragma once

#include "resolve/scope.h"

struct error *scope_root(struct scope *scope, const struct fetch *fetch, struct object *out)
	MUST_CHECK;
