/*
 * What belongs to a source file or a function, but is described elsewhere. Link-time optimization
 * and inlining part static variables from their owners.
 */
#pragma once

#include "dwarf/body.h"

typedef VECTOR(struct die) die_vector;

/* The unit of the copy's source file, if its code is in another; else NULL. */
const struct dwarf_unit *copy_home_elsewhere(const struct copy *copy);
/* ThinLTO describes a file once more in each unit that inlines from it. */
bool is_same_source(const struct dwarf_unit *a, const struct dwarf_unit *b);

struct displaced_variables {
	die_vector found; /* in the function's other DIEs; its static ones are among them */
	/* Left by clang in a function with no name, and declared in its file and not before it. */
	die_vector nameless;
};

const struct displaced_variables *copy_displaced_variables(const struct copy *copy);
/* Appends the variables of that name which the copy's source file has outside functions. */
void copy_own_variables(const struct copy *copy, const char *name, struct arena *arena,
			die_vector *found);
