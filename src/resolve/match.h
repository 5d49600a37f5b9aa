/* Finds functions by name, in symbol tables and in DWARF. */
#pragma once

#include "resolve/finder.h"

/* What one image has under a name. */
struct match {
	struct image *image;
	symbol_vector symbols;
	function_vector functions;
	bool is_syscall;
};

typedef VECTOR(struct match) match_vector;

/*
 * Looks for the point's function wherever the target allows, and fails if there is none. With
 * `wants_body`, a system call is the function with its source, not its entry.
 */
struct error *match_functions(struct finder *finder, bool wants_body, match_vector *matches)
	MUST_CHECK;
