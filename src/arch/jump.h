/* Where a jump leads, as expressions over the registers just before it runs. */
#pragma once

#include "arch/flow.h"
#include "expr/expr.h"

/* How a jump with no fixed target finds one. */
struct indirect_jump {
	const struct expr *target; /* NULL if it cannot be computed */
	uint64_t slot;             /* the one word that it reads the target from, or 0 */
	uint64_t table;            /* the fixed array of targets that it indexes, or 0 */
	bool is_switch;            /* it has a prefix that compilers give only to a switch's */
};

/* The table of a switch, whose entries are distances from `base` in units of `scale` bytes. */
struct jump_table {
	uint64_t address, base;
	uint32_t count, width, scale;
	bool is_signed;
};
