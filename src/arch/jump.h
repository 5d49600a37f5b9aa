/* Where a jump leads, as expressions over the registers just before it runs. */
#pragma once

#include "arch/flow.h"
#include "expr/expr.h"

/*
 * Whether the FLOW_BRANCH that `code` starts with is taken: 1 or 0. NULL for one that goes by a
 * counter.
 */
const struct expr *jump_condition(struct arena *arena, const uint8_t *code, size_t size);

/* How a jump with no fixed target finds one. */
struct indirect_jump {
	const struct expr *target; /* NULL if it cannot be computed */
	uint64_t slot;             /* the one word that it reads the target from, or 0 */
	uint64_t table;            /* the fixed array of targets that it indexes, or 0 */
	bool is_switch;            /* it has a prefix that compilers give only to a switch's */
};

/* `code` holds the jump, which is in the program that the plan calls `image`. */
struct indirect_jump jump_indirect(struct arena *arena, const uint8_t *code,
				   const struct decoded_instruction *jump, uint32_t image);
/*
 * Whether the `size` bytes before an indirect jump end in adding a 32-bit entry to its table's
 * address, as position-independent code does for a switch.
 */
bool jump_follows_table_lookup(const uint8_t *jump, size_t size);
/*
 * Whether some bytes of the code at `address` look like a jump to `low` or above and below `high`.
 * It is much faster than decoding, and misses none.
 */
bool jump_may_reach(const uint8_t *code, size_t size, uint64_t address, uint64_t low,
		    uint64_t high);
