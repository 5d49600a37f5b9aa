/* Which registers, and which bytes of the frame, each instruction of a body uses. */
#pragma once

#include "arch/machine_step.h"
#include "dwarf/flow_graph.h"

/* Places in the frame are distances from the canonical frame address. */
#define UNKNOWN_PLACE INT64_MIN

enum frame_use {
	FRAME_UNUSED,
	FRAME_READ,
	FRAME_WRITTEN,
	FRAME_ADDRESSED, /* any byte from `place` up may be used, now or later */
	FRAME_UNKNOWN,
};

struct instruction_use {
	int64_t stack_pointer, frame_pointer; /* their places before the instruction */
	int64_t place;
	/* A bit for each register. */
	uint32_t read, may_read, written;
	uint32_t bases;    /* those among the read through which it gets at memory */
	uint32_t set;      /* those among the written that the instruction is there to set */
	uint8_t set_size;  /* the bytes that a move takes from its source; else 0 */
	uint8_t size;      /* of what is read or written at `place` */
	uint8_t frame_use; /* enum frame_use */
};

/* By address. */
machine_code body_decode_steps(struct body *body, struct arena *arena);
/* One for each node of the body's graph. */
const struct instruction_use *body_uses(struct body *body);
/* An address at which the frame is whole. clang may put off making it until after an early return.
 */
uint64_t body_frame_made(struct body *body);
/* The place that is `offset` bytes from a register, or UNKNOWN_PLACE. */
int64_t use_place(const struct instruction_use *use, uint64_t base, int64_t offset);
/* Whether the instruction may have to do with any of `size` bytes at the place. */
bool use_touches(const struct instruction_use *use, int64_t place, uint64_t size);
/* Whether an instruction computes the address of just that place. */
bool body_takes_address(struct body *body, int64_t place);
/* A bit for each register in which calls pass an integer argument. */
uint32_t argument_registers(void);
