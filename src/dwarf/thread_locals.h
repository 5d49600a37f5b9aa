/* Compilers for arm64 give a thread-local variable no location, so it is found by its symbol. */
#pragma once

#include "dwarf/expression.h"

/* LOCATION_NONE unless one symbol is surely that of the variable. */
struct location thread_local_by_symbol(const struct eval_context *context, const struct die *die);
