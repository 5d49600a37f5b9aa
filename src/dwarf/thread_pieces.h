/* LLVM splits a static struct or array into a symbol for each part that is used: NAME.0, NAME.1. */
#pragma once

#include "dwarf/reader.h"

enum {
	MAX_THREAD_PIECES = 64
};

struct thread_part {
	uint64_t offset, size; /* the size is 0 if there is no such part */
	bool may_be_flag;      /* for a number of any size */
};

struct location thread_part_location(struct debug_info *info, const struct thread_part *part,
				     uint64_t size);
/* The pieces whose places in the type follow from the parts' numbers and sizes. */
struct location thread_pieces_of(struct debug_info *info, const struct type *type,
				 const struct thread_part *parts, size_t count);
