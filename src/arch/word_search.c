/*
 * A word can start only where each half-byte agrees with some word of one group. A byte shuffle
 * makes 32 of those table look-ups at once, and the few places that pass are compared in full.
 */
#include "arch/word_search.h"

#include <immintrin.h>

enum {
	WORD = sizeof(uint32_t),
	BLOCK = sizeof(__m256i),
	PREFETCH_DISTANCE = 2048,
};

bool word_set_add(struct word_set *set, uint32_t word)
{
	if (set->count == WORD_SET_LIMIT)
		return false;
	for (unsigned int half = 0; half < ARRAY_SIZE(set->groups); half++)
		set->groups[half][word >> 4 * half & 0xf] |= (uint8_t)(1 << set->count % 8);
	set->words[set->count++] = word;
	return true;
}

static bool is_in_set(const struct word_set *set, const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, WORD);
	for (size_t i = 0; i < set->count; i++)
		if (set->words[i] == word)
			return true;
	return false;
}

__attribute__((target("avx2"))) static inline __m256i groups_at(const __m256i tables[2],
								const uint8_t *bytes)
{
	__m256i block = _mm256_loadu_si256((const __m256i *)bytes), mask = _mm256_set1_epi8(0xf);

	return _mm256_shuffle_epi8(tables[0], block & mask) &
	       _mm256_shuffle_epi8(tables[1], _mm256_srli_epi16(block, 4) & mask);
}

/* Gives the offset of a word, or of the last bytes, which do not fill a block. */
__attribute__((target("avx2"))) static size_t search_blocks(const struct word_set *set,
							    const uint8_t *bytes, size_t size)
{
	__m256i tables[ARRAY_SIZE(set->groups)];
	size_t at = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		tables[i] = _mm256_broadcastsi128_si256(
			_mm_loadu_si128((const __m128i *)set->groups[i]));
	for (; size - at >= BLOCK + WORD; at += BLOCK) {
		__m256i groups = groups_at(tables, bytes + at) &
				 groups_at(tables + 2, bytes + at + 1) &
				 groups_at(tables + 4, bytes + at + 2);
		uint32_t passed = ~(uint32_t)_mm256_movemask_epi8(
			_mm256_cmpeq_epi8(groups, _mm256_setzero_si256()));

		__builtin_prefetch(bytes + SMALLER(at + PREFETCH_DISTANCE, size));
		for (; passed; passed &= passed - 1)
			if (is_in_set(set, bytes + at + __builtin_ctz(passed)))
				return at + (size_t)__builtin_ctz(passed);
	}
	return at;
}

static uint8_t groups_of(const struct word_set *set, size_t index, uint8_t byte)
{
	return set->groups[2 * index][byte & 0xf] & set->groups[2 * index + 1][byte >> 4];
}

size_t word_set_search(const struct word_set *set, const uint8_t *bytes, size_t size)
{
	size_t at = __builtin_cpu_supports("avx2") ? search_blocks(set, bytes, size) : 0;

	for (; size - at >= WORD; at++)
		if ((groups_of(set, 0, bytes[at]) & groups_of(set, 1, bytes[at + 1])) &&
		    is_in_set(set, bytes + at))
			return at;
	return size;
}
