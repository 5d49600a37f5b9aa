/* What a step from a frame to its caller works on, and how it ends. */
#pragma once

#include "base/common.h"

enum {
	FRAME_REGISTERS = 33 /* the general ones and the instruction pointer, by DWARF number */
};

struct frame_registers {
	uint64_t values[FRAME_REGISTERS];
	bool is_interrupted; /* its address is of the next instruction to run, and no return address
			      */
	bool lacks_stack_pointer; /* it was reached by a frame pointer, which did not tell that */
};

/* A copy of the memory from `address` on. */
struct stack_memory {
	const uint8_t *bytes;
	uint64_t address, size;
};

enum step_result {
	STEP_TAKEN,
	STEP_OUTERMOST, /* the frame has no caller */
	STEP_NO_RULE,
	STEP_PAST_COPY,
};

static inline bool stack_memory_read(const struct stack_memory *memory, uint64_t address,
				     uint64_t *word)
{
	const uint64_t offset = address - memory->address;

	if (offset >= memory->size || memory->size - offset < sizeof(*word))
		return false;
	memcpy(word, memory->bytes + offset, sizeof(*word));
	return true;
}
