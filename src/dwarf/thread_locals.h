/* Compilers for arm64 give a thread-local variable no location, so it is found by its symbol. */
#pragma once

#include "dwarf/expression.h"

/* Gives a variable that has no location that of its symbol, if it has one. */
void place_thread_local(const struct eval_context *context, const struct die *die,
			struct variable *variable);
/* The linker gives a variable that it has discarded the offset 0, where another one is. */
bool is_discarded_thread_local(struct debug_info *info, const struct die *die,
			       const struct variable *variable);
