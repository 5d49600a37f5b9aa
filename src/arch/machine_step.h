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

/* After a comparison. Numbered as x86-64 encodes them. */
enum machine_condition {
	IF_OVERFLOW = 0,
	IF_BELOW = 2,
	IF_EQUAL = 4,
	IF_BELOW_OR_EQUAL = 6,
	IF_NEGATIVE = 8,
	IF_UNKNOWN = 10,
	IF_LESS = 12,
	IF_LESS_OR_EQUAL = 14,
};

enum machine_operand_kind {
	MACHINE_UNTRACKED,
	MACHINE_REGISTER,
	MACHINE_NUMBER,
	MACHINE_MEMORY,     /* at `base` plus `number` */
	MACHINE_INDEXED,    /* the same, plus what some other register holds */
	MACHINE_FIXED,      /* memory at the address `number` */
	MACHINE_IN_SEGMENT, /* memory of the thread or of the CPU, on x86-64 */
};

enum {
	MACHINE_REGISTERS = 33, /* the most that a decoder uses, with one for a temporary */
	MACHINE_NO_SLOT = -1,
};

struct machine_operand {
	int64_t number;
	uint8_t kind; /* enum machine_operand_kind */
	uint8_t base; /* a register's number */
	uint8_t size;
};

/* An instruction that needs several steps is cut into them, as if each had some of its bytes. */
struct machine_step {
	uint64_t address;
	struct machine_operand to, from;
	uint64_t spoiled; /* a bit for each register */
	uint8_t size;
	uint8_t operation; /* enum machine_operation */
	uint8_t condition; /* enum machine_condition; the next number is its opposite */
	uint8_t counter;   /* the register that says how many elements it stores in a row; or 0 */
	bool spares_flags; /* it sets or tests flags of its own, which last for one instruction */
};

typedef VECTOR(struct machine_step) machine_code;

static inline bool machine_sets_destination(const struct machine_step *step)
{
	return step->operation >= MACHINE_MOVE && step->operation <= MACHINE_SHIFT_RIGHT;
}
