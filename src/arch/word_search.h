/* Searches bytes for any of a few four-byte words, at any alignment. */
#pragma once

#include "base/common.h"

enum {
	WORD_SET_LIMIT = 48
};

/* A zeroed set is empty. */
struct word_set {
	uint32_t words[WORD_SET_LIMIT];
	size_t count;
	uint8_t pairs[1 << 16]; /* whether two bytes start a word, or are its middle */
};

/* False if the set is full. */
bool word_set_add(struct word_set *set, uint32_t word);
/* The offset of the first word of the set that lies wholly in the bytes, or `size`. */
size_t word_set_search(const struct word_set *set, const uint8_t *bytes, size_t size);
