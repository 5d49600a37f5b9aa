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
/*
 * Appends the variables of the other DIEs that describe the copy's function, among which are its
 * static ones. Those that clang leaves in a function with no name go to `nameless`, if they are
 * declared in the function's file and not before it.
 */
void list_displaced_variables(const struct copy *copy, struct arena *arena, die_vector *found,
			      die_vector *nameless);
