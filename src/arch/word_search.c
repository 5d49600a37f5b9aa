/*
 * Wherever a word lies, either its first two bytes or its middle two are at an odd offset. So a
 * table look-up for each pair rules out nearly every block, and the rest are compared in full.
 * For a few words it is faster still to compare a vector of bytes at a time with each.
 */
#include "arch/word_search.h"

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

enum {
	WORD = sizeof(uint32_t),
	PAIR = sizeof(uint16_t),
	BLOCK = 32,
	WIDE_BLOCK = 256,
	FEW_WORDS = 4,
	CACHE_LINE = 64,
	PREFETCH_DISTANCE = 2048,
};

static uint16_t pair_at(const void *bytes)
{
	uint16_t pair;

	memcpy(&pair, bytes, PAIR);
	return pair;
}

bool word_set_add(struct word_set *set, uint32_t word)
{
	if (set->count == WORD_SET_LIMIT)
		return false;
	set->pairs[pair_at(&word)] = set->pairs[pair_at((const uint8_t *)&word + 1)] = true;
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

/* A block's search looks at the words that start in the block, and so reads a little past it. */

#ifdef __x86_64__
static bool has_vectors(void)
{
	return __builtin_cpu_supports("avx2");
}

__attribute__((target("avx2"))) static bool has_word(const struct word_set *set,
						     const uint8_t *block)
{
	__m256i any = _mm256_setzero_si256();

	for (size_t i = 0; i < set->count; i += 2) {
		__m256i one = _mm256_set1_epi32((int)set->words[i]);
		__m256i other = _mm256_set1_epi32((int)set->words[SMALLER(i + 1, set->count - 1)]);

		for (const uint8_t *at = block; at < block + WIDE_BLOCK; at += sizeof(__m256i)) {
#pragma GCC unroll 4
			for (size_t shift = 0; shift < WORD; shift++) {
				__m256i words = _mm256_loadu_si256((const __m256i *)(at + shift));

				any |= _mm256_cmpeq_epi32(words, one) |
				       _mm256_cmpeq_epi32(words, other);
			}
		}
	}
	return !_mm256_testz_si256(any, any);
}
#else
static bool has_vectors(void)
{
	return true;
}

static bool has_word(const struct word_set *set, const uint8_t *block)
{
	uint32x4_t any = vdupq_n_u32(0);

	for (size_t i = 0; i < set->count; i++) {
		const uint32x4_t word = vdupq_n_u32(set->words[i]);

		for (const uint8_t *at = block; at < block + WIDE_BLOCK; at += sizeof(word)) {
#pragma GCC unroll 4
			for (size_t shift = 0; shift < WORD; shift++)
				any |= vceqq_u32(vreinterpretq_u32_u8(vld1q_u8(at + shift)), word);
		}
	}
	return vmaxvq_u32(any);
}
#endif

static bool has_pair(const struct word_set *set, const uint8_t *block)
{
	uint8_t any = 0;

#pragma GCC unroll 16
	for (size_t at = 1; at < BLOCK; at += PAIR)
		any |= set->pairs[pair_at(block + at)];
	return any;
}

static void prefetch(const uint8_t *bytes, size_t at, size_t length, size_t size)
{
	for (size_t line = 0; line < length; line += CACHE_LINE)
		__builtin_prefetch(bytes + SMALLER(at + line + PREFETCH_DISTANCE, size));
}

size_t word_set_search(const struct word_set *set, const uint8_t *bytes, size_t size)
{
	bool is_wide = set->count <= FEW_WORDS && has_vectors();
	size_t at = 0;

	for (; is_wide && size - at >= WIDE_BLOCK + WORD && !has_word(set, bytes + at);
	     at += WIDE_BLOCK)
		prefetch(bytes, at, WIDE_BLOCK, size);
	for (; size - at >= BLOCK + WORD; at += BLOCK) {
		prefetch(bytes, at, BLOCK, size);
		if (!has_pair(set, bytes + at))
			continue;
		for (size_t pair = at + 1; pair < at + BLOCK; pair += PAIR) {
			if (!set->pairs[pair_at(bytes + pair)])
				continue;
			if (is_in_set(set, bytes + pair - 1))
				return pair - 1;
			if (is_in_set(set, bytes + pair))
				return pair;
		}
	}
	for (; size - at >= WORD; at++)
		if (is_in_set(set, bytes + at))
			return at;
	return size;
}
