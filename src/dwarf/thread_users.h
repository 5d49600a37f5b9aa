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
	bool is_reshaped;         /* its symbols are smaller, and so may any namesake's be */
};

/* Whether the DIE has the variable's name and size, and no location. */
bool is_namesake(const struct unplaced *variable, const struct die *die);
bool thread_symbol_is_of_file(const struct thread_symbol *symbol, const struct unplaced *variable);

/* The symbol of a C++ function's static variable. */
struct mangled_static {
	int function_length; /* of the part that follows _ZZ */
	const char *number;  /* or "" */
};

/* All zero for any other symbol. */
struct mangled_static mangled_static_of(const char *symbol, const char *name);
const thread_use_vector *body_thread_uses(struct body *body);
/* The candidate that an instruction uses, or NULL. */
const struct thread_symbol *thread_symbol_of_use(const struct unplaced *variable,
						 const thread_symbol_vector *candidates,
						 const struct thread_use *use);
/* Whether it has a parameter that can hold an address. */
bool function_takes_word(struct debug_info *info, const struct die *function);
/* Whether it may be a clone that was made for one address as an argument. */
bool body_may_be_given_constant(const struct body *body);

/* Those with its name and size and no location in the functions called `function`; with NULL, in
 * all. */
size_t count_namesakes(const struct unplaced *variable, const struct die *scope,
		       const char *function);

struct ownership {
	const struct thread_symbol *symbol; /* or NULL */
	bool is_sure;
};

/* It is sure if it alone is used where the variable is in scope, and nowhere that a namesake is. */
struct ownership thread_symbol_in_use(const struct unplaced *variable,
				      const thread_symbol_vector *candidates);
