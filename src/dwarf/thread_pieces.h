/* LLVM splits a static struct or array into a symbol for each part that is used: NAME.0, NAME.1. */
#pragma once

#include "dwarf/reader.h"

enum {
	MAX_THREAD_PIECES = 64
};

/*
 * The pieces whose places in the type follow from their order and sizes. `parts` has `count`
 * symbols by their numbers, with a size of 0 where there is none.
 */
struct location thread_pieces_of(struct debug_info *info, const struct type *type,
				 const struct thread_symbol *parts, size_t count);
