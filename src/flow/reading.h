/*
 * The instructions of one extent that can run. They are found by following the code, so that data
 * among it is never taken for an instruction to probe.
 */
#pragma once

#include "arch/flow.h"
#include "flow/code_image.h"

/* Set the first three members and leave the rest zero. */
struct reading {
	struct arena *arena;
	struct extent extent;
	const uint8_t *code;

	decoded_instruction_vector reached; /* in the order found */
	bool runs_past_end;
	/* Once a function has failed: why, as a clause that ends before "at", and where. */
	const char *problem;
	uint64_t problem_address;

	decoded_instruction_vector decoded;
	uint32_t *number_at; /* for each byte: 1 + the index of what was decoded there, or 0 */
	bool *starts_reached;
};

/* Adds what can run from `address` on, without leaving the extent. */
bool reading_follow(struct reading *reading, uint64_t address);
/* Whether a jump that was reached has no fixed target. */
bool reading_has_indirect_jump(const struct reading *reading);
/* Adds what only jump tables and handlers lead to, if there may be any, or if `is_forced`. */
bool reading_add_hidden(struct reading *reading, bool is_forced);
/* Checks that no two instructions overlap. */
bool reading_is_consistent(struct reading *reading);
bool reading_fail(struct reading *reading, const char *problem, uint64_t address);

static inline const uint8_t *reading_bytes(const struct reading *reading, uint64_t address)
{
	return reading->code + (address - reading->extent.start);
}
