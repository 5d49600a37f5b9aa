/* What machine instructions do to the flow of control, and which of them fill a stack slot. */
#pragma once

#include "base/vector.h"

enum flow_kind {
	FLOW_NEXT,    /* goes on to the next instruction; a call does too */
	FLOW_PADDING, /* goes on to the next, and does nothing else */
	FLOW_BRANCH,  /* goes on, or to `target` */
	FLOW_JUMP,    /* goes to `target` */
	FLOW_STOP,    /* returns or traps */
};

struct decoded_instruction {
	uint64_t address;
	uint64_t target; /* 0 if only known at run time, or to the linker */
	/* A move of `store_size` bytes, unless that is 0, to a register plus an offset. */
	int32_t store_offset;
	uint8_t store_register, store_size;
	uint8_t size;
	uint8_t flow; /* enum flow_kind */
	bool is_conditional_move;
};

typedef VECTOR(struct decoded_instruction) decoded_instruction_vector;

/* Appends the instructions of `code` up to the first unknown one, and gives the bytes they take. */
size_t instructions_decode(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
			   decoded_instruction_vector *decoded);
