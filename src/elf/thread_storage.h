/* Where a file's thread-local variables lie, from the thread pointer. */
#pragma once

#include "elf/binary.h"

struct thread_block {
	uint64_t slot;   /* in a library: the loader puts a distance there, to be added; else 0 */
	uint64_t offset; /* negative, but for that distance */
};

/* False for a library that reaches all its variables through the loader, at no fixed distance. */
bool binary_thread_block(const struct binary *binary, struct thread_block *out);
/* Finds the one thread-local symbol of that name, and gives its offset in the block. */
bool binary_thread_variable(const struct binary *binary, const char *name, uint64_t *offset);
