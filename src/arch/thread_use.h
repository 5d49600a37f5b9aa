/* An instruction that gets at thread-local memory, or hands on an address there. */
#pragma once

#include "base/vector.h"

struct thread_use {
	uint64_t address; /* of the instruction */
	uint64_t slot;    /* the word of the GOT that leads to the memory, or 0 */
	uint64_t offset;  /* from where that leads, or else from the thread pointer */
};

typedef VECTOR(struct thread_use) thread_use_vector;
