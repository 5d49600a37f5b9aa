/*
 * The words of a BPF function's stack that only its own loads and stores can reach, which is where
 * a compiler spills registers. The pruner follows constants through them.
 */
#pragma once

#include <linux/bpf.h>

#include "base/memory.h"

enum {
	STACK_WORDS = 64,
	NO_SPILL = STACK_WORDS,
};

enum knowledge {
	IS_ANYTHING,
	IS_NUMBER,
	IS_OFFSET, /* an address in the constants */
};

struct value {
	enum knowledge knowledge;
	uint64_t number;
};

/* What those words are known to hold. It never changes, so it can be shared; NULL knows nothing. */
struct spills;

/* For each instruction, the word that it loads or stores, or NO_SPILL. */
const uint8_t *spills_find(struct arena *arena, const struct bpf_insn *program, size_t length);
/* Closes the gaps between those that are used, since all frames of a call share 512 bytes. */
void spills_pack(struct arena *arena, struct bpf_insn *program, size_t length);
struct value spills_load(const struct spills *spills, uint8_t word, struct bpf_insn load);
const struct spills *spills_store(struct arena *arena, const struct spills *spills, uint8_t word,
				  struct bpf_insn store, struct value value);
/* What is known on both ways. It is `first` itself if that loses nothing. */
const struct spills *spills_join(struct arena *arena, const struct spills *first,
				 const struct spills *second);
