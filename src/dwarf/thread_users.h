/* Tells thread-local variables of one name apart by the instructions that use them. */
#pragma once

#include "dwarf/body.h"

/* A variable with no location. It may just as well be an ordinary one that was optimized away. */
struct unplaced {
	struct debug_info *info;
	const struct die *die;
	const char *name;
	uint64_t size;
	const struct copy *owner; /* the function that declares it, or NULL */
};

/* Those with its name and size and no location in the functions called `function`; with NULL, in
 * all. */
size_t count_namesakes(const struct unplaced *variable, const struct die *scope,
		       const char *function);
/*
 * The one candidate that is used where the variable is in scope, and nowhere that a namesake is;
 * else NULL.
 */
const struct thread_symbol *thread_symbol_in_use(const struct unplaced *variable,
						 const thread_symbol_vector *candidates);
