/* What one instruction changes, so that a value known after it can be read before it. */
#pragma once

#include "expr/location.h"

struct instruction_effect {
	struct arena *arena;
	bool is_known; /* else it may change any register */
	bool writes_memory;
	uint32_t written;         /* a register, or NO_REGISTER */
	const struct expr *value; /* what that gets; EXPR_UNAVAILABLE if it is not worked out */
};

/* `code` may be NULL, and nothing is then known. */
struct instruction_effect effect_of(struct arena *arena, const uint8_t *code, size_t size);
/* Whether `code` starts with a move, a jump or simple arithmetic: no call, trap or the like. */
bool instruction_is_plain(const uint8_t *code, size_t size);
/*
 * `after` holds once the instruction that `code` starts with has run. Gives the same object as it
 * can be read while the instruction is about to run, or LOCATION_NONE.
 */
struct location location_before_instruction(struct arena *arena, const struct location *after,
					    const uint8_t *code, size_t size);
