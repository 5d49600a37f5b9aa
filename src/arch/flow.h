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
	/* What a direct call leads to, or the fixed address in a memory operand; else 0. */
	uint64_t reference;
	/* A move of `store_size` bytes, unless that is 0, to a register plus an offset. */
	int32_t store_offset;
	uint8_t store_register, store_size;
	uint8_t size;
	uint8_t flow; /* enum flow_kind */
	bool is_conditional_move;
	bool copies_result; /* from its register to another or to memory, and does nothing else */
	bool keeps_result;  /* it is known to leave the register of results alone */
	bool is_call;       /* of a function or of the system; it may never come back */
	bool is_indirect;   /* a FLOW_JUMP whose target is in a register or in memory */
	bool is_return;     /* a FLOW_STOP that goes to the address on top of the stack */
	bool is_trap;       /* a FLOW_PADDING that would stop the program if it ran */
	bool takes_address; /* it computes `reference`, and reads nothing there */
};

typedef VECTOR(struct decoded_instruction) decoded_instruction_vector;
