/* Adds a finished record to the totals of its key. */
#pragma once

#include "loop.h"

#define SIGN_BIT (1ULL << 63)

enum {
	RAISE_TRIES = 8
};

/* The key that ends with the chunk at `offset`. Its header overwrites bytes that are done with. */
INLINE struct chunk_header *chunk_at(struct scratch *scratch, __u64 offset, __u32 parent)
{
	struct chunk_header *chunk =
		(void *)(scratch->contents + bounded(offset, settings.contents_room) -
			 sizeof(*chunk));

	chunk->parent = parent;
	chunk->owner = scratch->header.site;
	return chunk;
}

/* Another CPU may add the key at the same time, so what counts is what a lookup then finds. */
INLINE void *find_or_add(void *map, const void *key, const void *first_value, __u32 *is_full)
{
	void *value = bpf_map_lookup_elem(map, key);

	if (LIKELY(value))
		return value;
	bpf_map_update_elem(map, key, first_value, BPF_NOEXIST);
	value = bpf_map_lookup_elem(map, key);
	if (!value)
		*is_full = true;
	return value;
}

/* Where the slots cannot share a count, each has its own numbers. */
INLINE __u32 fresh_number(struct scratch *scratch)
{
	return LACKS(ATOMICS) ? scratch->prefix_count++ * settings.slot_count + scratch->slot
			      : __sync_fetch_and_add(&control.prefix_count, 1);
}

/* Keeps the number of the chunks so far in `outcome`; 0 if there was no room for them. */
STEP long number_prefix(__u32 index, struct scratch *const *shared)
{
	struct scratch *scratch = *shared;
	const void *key = chunk_at(scratch, (__u64)index * settings.chunk_size, scratch->outcome);
	const __u32 *number = bpf_map_lookup_elem(&prefixes, key);

	if (!number) {
		__u32 fresh = fresh_number(scratch) | 1U << 31;

		number = find_or_add(&prefixes, key, &fresh, &control.is_full[FULL_PREFIXES]);
	}
	scratch->outcome = number ? *number : 0;
	return !number;
}

DEFINE_SCRATCH_LOOP(number_prefix, 64)

/* The record's last chunk, or NULL if those before it found no room. */
INLINE struct chunk_header *key_of_record(struct scratch *scratch, __u32 round)
{
	__u8 *end = next_bytes(scratch) - sizeof(struct item);
	__u64 whole_chunks = 0;
	__u32 parent = 0;

	scratch->header.site = 2 * scratch->header.site + round % 2;
	if (scratch->used != settings.chunk_size) {
#pragma unroll
		for (__u32 i = 0; i < ABI_MAX_CHUNK; i += 8) {
			if (i < settings.chunk_size)
				*(volatile __u64 *)(end + i) = 0;
		}
	}
	if (settings.has_prefixes && scratch->used > settings.chunk_size) {
		whole_chunks = (scratch->used - 1) / settings.chunk_size;
		scratch->outcome = 0;
		SCRATCH_LOOP(whole_chunks, number_prefix, scratch);
		parent = READ_ONCE(scratch->outcome);
		if (!parent)
			return NULL;
	}
	return chunk_at(scratch, whole_chunks * settings.chunk_size, parent);
}

/* src/plan/totals.h describes the buckets. */
SEPARATE __u64 bucket_of(__u64 value, __u64 is_signed, __u64 is_fine)
{
	const bool is_negative = is_signed && (__s64)value < 0;
	const __u64 magnitude = is_negative ? -value : value;
	__u64 bits = 0, rest = magnitude;

#pragma unroll
	for (int shift = 32; shift; shift /= 2) {
		if (rest >> shift) {
			rest >>= shift;
			bits += shift;
			PIN(rest);
		}
	}
	bits += rest;
	if (!is_fine)
		return is_negative ? ABI_HISTOGRAM_ZERO - bits : ABI_HISTOGRAM_ZERO + bits;

	const __u64 dropped = bits > ABI_FINE_BITS ? bits - ABI_FINE_BITS : 0;
	const __u64 step = (dropped << (ABI_FINE_BITS - 1)) + (magnitude >> dropped);

	return is_negative ? ABI_FINE_ZERO - step : ABI_FINE_ZERO + step;
}

/*
 * The totals are this CPU's and this site's own, so only a hit that interrupts this one can get in
 * between. On a kernel that lacks atomics, a site's hits never nest.
 */
INLINE __u64 add_to_own(__u64 *word, __u64 number)
{
	if (!LACKS(ATOMICS))
		return __sync_fetch_and_add(word, number);
	*word += number;
	return *word - number;
}

INLINE void raise_to(__u64 *word, __u64 number)
{
	if (LACKS(ATOMICS)) {
		*word = *word < number ? number : *word;
		return;
	}
#pragma nounroll
	for (int i = 0; i < RAISE_TRIES; i++) {
		const __u64 old = READ_ONCE(*word);

		if (old >= number || __sync_val_compare_and_swap(word, old, number) == old)
			break;
	}
}

INLINE void add_to_total(struct running_total *total, const struct cell *cell, bool is_signed,
			 bool has_extremes)
{
	const __u64 value = cell->value;

	if (UNLIKELY(cell->status != STATUS_OK)) {
		COUNT(total->unread);
		return;
	}

	const __u64 old = add_to_own(&total->low, value);
	const __u64 carry = (__u64)(old + value < old) - (is_signed && (__s64)value < 0);

	if (UNLIKELY(carry))
		__sync_fetch_and_add(&total->high, carry);
	if (!has_extremes)
		return;

	const __u64 rank = is_signed ? value ^ SIGN_BIT : value;

	raise_to(&total->highest, rank);
	raise_to(&total->lowest, ~rank);
}

INLINE bool has_buckets(int measure)
{
	return settings.measures[measure] & ABI_HAS_BUCKETS;
}

INLINE struct quick_totals *quick_totals_for(struct scratch *scratch, const __u64 *key, __u32 round)
{
	__u64 hash = scratch->header.site;

#pragma unroll
	for (__u32 i = 0; i < ABI_QUICK_WORDS; i++)
		hash = 8 * i < settings.chunk_size ? (hash + key[i]) * MIXER : hash;
	return (struct quick_totals *)((__u8 *)scratch + settings.quick_at) +
	       bounded((round % 2) << ABI_QUICK_BITS | hash >> (64 - ABI_QUICK_BITS),
		       (2 << ABI_QUICK_BITS) - 1);
}

/* Gives whether the hit was counted. */
INLINE bool add_quickly(struct scratch *scratch, struct quick_totals *quick, const __u64 *key,
			__u32 round)
{
	if (quick->round != round || quick->owner != scratch->header.site)
		return false;
#pragma unroll
	for (__u32 i = 0; i < ABI_QUICK_WORDS; i++) {
		if (8 * i < settings.chunk_size && quick->key[i] != key[i])
			return false;
	}
	quick->count++;
#pragma unroll
	for (int i = 0; i < ABI_QUICK_MEASURES; i++) {
		if (settings.measures[i])
			add_to_total(&quick->of[i], &scratch->measured[i],
				     scratch->signs.value >> i & 1, false);
	}
	return true;
}

/* Only for a key that has its row in the map, so that a full map never drops just some of its hits.
 */
INLINE void claim(struct scratch *scratch, struct quick_totals *quick, const __u64 *key,
		  __u32 round)
{
	*quick = (struct quick_totals){.round = round, .owner = scratch->header.site};
#pragma unroll
	for (__u32 i = 0; i < ABI_QUICK_WORDS; i++) {
		if (8 * i < settings.chunk_size)
			quick->key[i] = key[i];
	}
}

/* Every entry is found before any is changed, so a hit is in all of its totals or in none. */
INLINE bool count_record(struct scratch *scratch)
{
	/* The round is read once, and only while the slot is held. */
	const __u32 round = READ_ONCE(control.round);
	struct chunk_header *key = key_of_record(scratch, round);
	const __u64 signs = scratch->signs.value;
	__u64 *buckets[ABI_MEASURES] = {0};
	struct running_totals *sums = NULL;

	if (!key)
		return false;
	if (settings.has_sums) {
		const __u64 *words = (const __u64 *)(key + 1);
		struct quick_totals *quick =
			settings.quick_at ? quick_totals_for(scratch, words, round) : NULL;

		if (quick && add_quickly(scratch, quick, words, round))
			return true;
		sums = find_or_add(&totals, key, &scratch->zeros, &control.is_full[FULL_TOTALS]);
		if (!sums)
			return false;
		if (quick && quick->round != round)
			claim(scratch, quick, words, round);
	}
#pragma unroll
	for (int i = 0; i < ABI_MEASURES; i++) {
		const struct cell *cell = &scratch->measured[i];

		if (!has_buckets(i) && (i || settings.measures[0]))
			continue;
		if (has_buckets(i))
			key->owner = scratch->header.site | (__u32)i << OWNER_MEASURE_SHIFT |
				     (cell->status != STATUS_OK
					      ? ABI_UNREAD_BUCKET
					      : bucket_of(cell->value, signs >> i & 1,
							  settings.measures[i] & ABI_HAS_SUM))
					     << OWNER_BUCKET_SHIFT;
		buckets[i] =
			find_or_add(&counts, key, &scratch->zeros, &control.is_full[FULL_COUNTS]);
		if (!buckets[i])
			return false;
	}
	if (sums)
		COUNT(sums->count);
#pragma unroll
	for (int i = 0; i < ABI_MEASURES; i++) {
		if (buckets[i])
			COUNT(*buckets[i]);
		if (sums && settings.measures[i] & ABI_HAS_SUM)
			add_to_total(&sums->of[i], &scratch->measured[i], signs >> i & 1,
				     has_buckets(i));
	}
	return true;
}
