/* Instructions with their operands, as far as following a number through a function needs them. */
#pragma once

#include "base/vector.h"

enum machine_operation {
	MACHINE_OTHER, /* it spoils `spoiled`, the flags, and its first operand if that is memory */
	MACHINE_NOTHING,
	MACHINE_MOVE,
	MACHINE_MOVE_SIGNED,
	MACHINE_MOVE_IF,
	MACHINE_SET_IF,
	MACHINE_ADDRESS,
	MACHINE_ADD,
	MACHINE_SUBTRACT,
	MACHINE_AND,
	MACHINE_OR,
	MACHINE_XOR,
	MACHINE_NEGATE,
	MACHINE_SHIFT_RIGHT,
	MACHINE_COMPARE,
	MACHINE_TEST,
	MACHINE_PUSH,
	MACHINE_POP,
	MACHINE_CALL,
	MACHINE_JUMP,
	MACHINE_JUMP_IF,
	MACHINE_RETURN,
	MACHINE_STOP,
};

enum machine_operand_kind {
	MACHINE_UNTRACKED,
	MACHINE_REGISTER,
	MACHINE_NUMBER,
	MACHINE_MEMORY, /* at `base` plus `number` */
	MACHINE_FIXED,  /* memory at the address `number` */
};

enum {
	MACHINE_REGISTERS = 16,
	MACHINE_NO_SLOT = -1,
};

struct machine_operand {
	int64_t number;
	uint8_t kind; /* enum machine_operand_kind */
	uint8_t base; /* a register's number */
	uint8_t size;
};

struct machine_step {
	uint64_t address;
	struct machine_operand to, from;
	uint16_t spoiled; /* a bit for each register */
	uint8_t size;
	uint8_t operation; /* enum machine_operation */
	uint8_t condition; /* as the instruction encodes it */
};

typedef VECTOR(struct machine_step) machine_code;

/* Appends the instructions of `code`. False if it has stopped at an unknown one. */
bool machine_decode(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
		    machine_code *steps);
/* The step at the address, or NULL. `steps` are in the order of their addresses. */
const struct machine_step *machine_step_at(const machine_code *steps, uint64_t address);
/*
 * For a call or jump through a pointer: the pointer's offset in the struct that it was read from,
 * or MACHINE_NO_SLOT.
 */
int64_t machine_pointer_slot(const machine_code *steps, const struct machine_step *call);
/* Whether an instruction has this int among its operands. */
bool machine_has_number(const machine_code *steps, int32_t number);
/* Makes a call of, or a jump to, one of the kernel's thunks the instruction that it stands for. */
void machine_see_through_thunk(struct machine_step *step, const char *target);
/* Whether a call of that name, or at that offset in its function, is only there for tracers. */
bool machine_is_tracing_call(const char *target, uint64_t offset);
/* Appends what may be addresses that the code puts in registers or memory. It goes by bytes. */
void machine_list_addresses(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
			    uint64_t high, struct arena *arena, u64_vector *found);
