/* What the calling conventions of C have in common. */
#pragma once

#include "arch/architecture.h"
#include "arch/convention.h"

enum {
	MAX_REGISTER_WORDS = 2, /* of one value */
	MAX_REGISTER_BYTES = MAX_REGISTER_WORDS * WORD_SIZE,
	WORD_BITS = 64,
	MAX_VISITS = 1 << 16, /* to the parts of one type */
	MAX_STACK_BYTES = 1 << 24,
};

/* Gives the EXPR_ARGUMENT, and notes in the layout that it is in use. */
const struct expr *layout_use_word(struct arena *arena, struct call_layout *layout, uint64_t word);
/*
 * A value of `size` bytes, or with `is_address` the object behind one word. An entry of `words`
 * that is NULL stands for a word that cannot be read.
 */
struct location location_of_words(struct arena *arena, uint64_t size, bool is_address,
				  const struct expr *const words[MAX_REGISTER_WORDS]);
