/* Tells apart the thread-local variables of one name that gcc's functions declare. */
#pragma once

#include "dwarf/thread_users.h"

/* gcc lists an ordinary local in each inlined copy of its function, and a static one in none. */
bool is_listed_as_automatic(const struct copy *copy, const struct die *variable);
/* Each candidate is NAME.NUMBER, or all are mangled names of variables in the one function. */
struct ownership thread_symbol_owned(const struct unplaced *variable,
				     const thread_symbol_vector *candidates);
