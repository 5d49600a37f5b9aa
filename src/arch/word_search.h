/* Searches bytes for any of a few four-byte words, at any alignment, at the speed of memory. */
#pragma once

#include "base/common.h"

enum {
	WORD_SET_LIMIT = 48
};

/* A zeroed set is empty. */
struct word_set {
	uint32_t words[WORD_SET_LIMIT];
	size_t count;
	/* Words are dealt into eight groups, a bit each. For each half of the first three bytes,
	 * the groups that have each value there. */
	uint8_t groups[6][16];
};

/* False if the set is full. */
bool word_set_add(struct word_set *set, uint32_t word);
/* The offset of the first word of the set that lies wholly in the bytes, or `size`. */
size_t word_set_search(const struct word_set *set, const uint8_t *bytes, size_t size);
