/* Guesses which functions a call through a pointer may reach. */
#pragma once

#include "calls/code.h"

struct pointer_target {
	const struct symbol *symbol;
	unsigned doubt; /* from 0; it grows with the number of its rivals */
};

typedef VECTOR(struct pointer_target) pointer_target_vector;

/* Set `code` and leave the rest zero. Its memory is the code's. */
struct pointer_guesser {
	struct call_code *code;
	bool is_ready;
	struct table by_signature, by_offset, links;
	struct table in_data; /* the addresses of the functions that vmlinux has in tables */
	symbol_vector taken;  /* in a program, the functions whose addresses are used */
};

/* Appends the guesses. In a program they are all that there can be, among its own functions. */
void guess_pointer_targets(struct pointer_guesser *guesser, const struct function_code *function,
			   const struct call_site *call, pointer_target_vector *found);
