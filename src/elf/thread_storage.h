/* Where a file's thread-local variables lie, from the thread pointer. */
#pragma once

#include "elf/binary.h"

/* What the loader puts into a library's slot. */
enum thread_slot {
	SLOT_DISTANCE,   /* from the thread pointer */
	SLOT_DESCRIPTOR, /* a function, and then that distance or else a pointer */
	SLOT_MODULE,     /* the index into the thread's table of blocks */
};

struct thread_block {
	enum thread_slot kind;
	uint64_t slot;   /* 0 in a program */
	uint64_t offset; /* from the thread pointer, or from where the slot leads */
};

/* False if the file has none, or is a library with no slot that is sure to be for its own. */
bool binary_thread_block(const struct binary *binary, struct thread_block *out);
/*
 * Finds the one thread-local symbol of that name, and gives its offset in the block. With a
 * `source` file, it must be a static one of that.
 */
bool binary_thread_variable(const struct binary *binary, const char *source, const char *name,
			    uint64_t *offset);
