/* Where a file's thread-local variables lie, from the thread pointer. */
#pragma once

#include "elf/binary.h"

/* What the loader puts into a library's slot. */
enum thread_slot {
	SLOT_DISTANCE,   /* from the thread pointer */
	SLOT_DESCRIPTOR, /* a function, and then that distance or else a pointer */
	SLOT_MODULE,     /* the index into the thread's table of blocks */
};

struct thread_place {
	enum thread_slot kind;
	bool has_symbol; /* the slot is a variable's own; after a module's is its offset in that
			    block */
	uint64_t slot;   /* 0 in a program */
	uint64_t offset; /* from the thread pointer, or from where the slot leads */
};

/* Of the byte at that offset in the file's block. False if there is none, or no slot leads to it.
 */
bool binary_thread_place(const struct binary *binary, uint64_t offset, struct thread_place *out);
/* Of another file's variable. False unless this file has a slot for it. */
bool binary_thread_import(const struct binary *binary, const char *name, struct thread_place *out);
/* The offset in the block of an address in the file's first values for it. */
bool binary_thread_offset(const struct binary *binary, uint64_t address, uint64_t *offset);
/* Whether the byte at that offset in the block has a first value other than 0. */
bool binary_thread_starts_set(struct binary *binary, uint64_t offset);
/* The offset in the block that an instruction uses. False if its slot is not for this block. */
bool binary_thread_offset_of_use(struct binary *binary, const struct thread_use *use,
				 uint64_t *offset);
/* Those of the debug file too. One that is exported is there twice. */
const thread_symbol_vector *binary_thread_symbols(struct binary *binary);
/* The offset of the global symbol of that name, or else of the only static one. */
bool binary_thread_variable(struct binary *binary, const char *name, bool may_be_static,
			    uint64_t *offset);
