/* Global variables, by their names in DWARF or by their symbols. */
#pragma once

#include "resolve/scope.h"

/* The global variable that a plain name means at the site; `*found` says whether there is one. */
struct error *scope_global(struct scope *scope, const char *name, struct object *out, bool *found)
	MUST_CHECK;
/* The object of @SYMBOL, with its type if that is known. */
struct error *scope_symbol(struct scope *scope, const char *name, struct object *out) MUST_CHECK;
/*
 * The address that a :TYPE reads for @SYMBOL of no known type, which may be an array or a pointer.
 * `*address` is that of the symbol, and stays if it is no pointer.
 */
struct error *scope_untyped_symbol(struct scope *scope, const struct fetch *fetch, bool is_text,
				   const struct expr **address) MUST_CHECK;
