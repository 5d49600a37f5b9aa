/* Finds the symbols of global variables, and the per-CPU copies of those that have them. */
#pragma once

#include "resolve/scope.h"

struct global_symbol {
	struct image *image;
	const struct symbol *symbol;
};

/*
 * Looks in the site's own image; for kernel code then in vmlinux, then in the loaded modules.
 * `out->symbol` is NULL if none has the name.
 */
struct error *scope_find_symbol(struct scope *scope, const char *name, struct global_symbol *out)
	MUST_CHECK;
/* Turns the address of a per-CPU variable into that of this CPU's copy. */
struct error *scope_this_cpu(struct scope *scope, const struct expr **address) MUST_CHECK;
/* The address that the loader has put into the site's GOT; NULL if that has no such slot. */
const struct expr *scope_imported(struct scope *scope, const char *name);
