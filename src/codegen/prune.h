/*
 * Cuts a BPF program down to what its read-only settings leave of it. The verifier removes dead
 * branches too, but slowly, and it leaves every load that decided one: a twentieth of a hit.
 */
#pragma once

#include <linux/bpf.h>

#include "base/memory.h"

struct pruning {
	struct bpf_insn *program; /* used up and replaced; joined with its functions and its maps */
	size_t length;
	int constant_map; /* the descriptor by which the program names `constants` */
	const void *constants;
	size_t constants_size;

	/* Of each old instruction, or the next that is left; and one more for the end. */
	uint32_t *new_index;
};

void prune(struct arena *arena, struct pruning *pruning);
/*
 * Gives what is left of a list of functions or lines, whose records each start with the index of
 * the first instruction that they are about.
 */
void *prune_records(struct arena *arena, const struct pruning *pruning, const void *records,
		    size_t record_size, uint32_t *count);
