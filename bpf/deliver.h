/* Puts a finished record into the ring, or counts it under its key. */
#pragma once

#include "maps.h"

enum {
	RING_RETRIES = 1 << 22,
	NESTED_RING_RETRIES = 1 << 8,
};

struct delivery {
	struct scratch *scratch;
};

/*
 * Waking the tracer costs more than a hit, so a busy one sleeps on a timer until the ring fills.
 * Even asking how full it is costs, so a slot asks only when it has written a fair amount since it
 * last did.
 */
INLINE __u64 wakeup_flags(struct scratch *scratch, __u64 size)
{
	scratch->unchecked += size;
	if (LIKELY(scratch->unchecked < READ_ONCE(control.check_bytes)))
		return BPF_RB_NO_WAKEUP;
	scratch->unchecked = 0;
	if (!READ_ONCE(control.wants_wakeup) ||
	    bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < READ_ONCE(control.wakeup_bytes))
		return BPF_RB_NO_WAKEUP;

	__u64 flags = BPF_RB_FORCE_WAKEUP;

	PIN(flags);
	return flags;
}

INLINE bool write_record(struct scratch *scratch)
{
	__u64 size = sizeof(scratch->header) + scratch->used;
	__u64 flags = wakeup_flags(scratch, size);

	PIN(size);
	if (UNLIKELY(size > sizeof(scratch->header) + settings.contents_room ||
		     bpf_ringbuf_output(&ring, &scratch->header, size, flags)))
		return false;
	if (UNLIKELY(flags == BPF_RB_FORCE_WAKEUP))
		control.wants_wakeup = false;
	return true;
}

static long write_again(__u32 attempt __attribute__((unused)), const struct delivery *delivery)
{
	struct scratch *scratch = delivery->scratch;
	__u64 needed = sizeof(scratch->header) + scratch->used + 2 * BPF_RINGBUF_HDR_SZ;

	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + needed >= settings.ring_size)
		return 1;
	scratch->outcome = write_record(scratch);
	return scratch->outcome != 0;
}

/*
 * A breakpoint counts as an NMI, where the ring only tries its lock. Waiting for another CPU to let
 * go is safe; but a hit that interrupted another may be waiting for its own CPU, and gives up soon.
 */
INLINE bool send_record(struct scratch *scratch)
{
	if (LIKELY(write_record(scratch)))
		return true;
	if (settings.is_trampoline || settings.is_user || settings.is_multi)
		return false;

	struct delivery delivery = {scratch};

	scratch->outcome = false;
	LOOP(scratch->slot % ABI_CPU_SLOTS ? NESTED_RING_RETRIES : RING_RETRIES, write_again,
	     &delivery);
	return READ_ONCE(scratch->outcome);
}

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
INLINE void *find_or_add(void *map, const void *key, const void *first_value)
{
	bpf_map_update_elem(map, key, first_value, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

/* Keeps the number of the chunks so far in `outcome`; 0 if there was no room for them. */
static long number_prefix(__u32 index, const struct delivery *delivery)
{
	struct scratch *scratch = delivery->scratch;
	const void *key = chunk_at(scratch, (__u64)index * settings.chunk_size, scratch->outcome);
	const __u32 *number = bpf_map_lookup_elem(&prefixes, key);

	if (!number) {
		__u32 fresh = __sync_fetch_and_add(&control.prefix_count, 1) | 1U << 31;

		number = find_or_add(&prefixes, key, &fresh);
	}
	scratch->outcome = number ? *number : 0;
	return !number;
}

INLINE bool count_record(struct scratch *scratch)
{
	__u8 *end = next_bytes(scratch) - sizeof(struct item);
	__u64 whole_chunks = 0, zero = 0;
	__u32 parent = 0;

	/* The epoch is read once, and only while the slot is held. */
	scratch->header.site = 2 * scratch->header.site + READ_ONCE(control.epoch);
	if (scratch->used != settings.chunk_size) {
#pragma unroll
		for (int i = 0; i < ABI_MAX_CHUNK; i += 8)
			*(volatile __u64 *)(end + i) = 0;
	}
	if (settings.has_prefixes && scratch->used > settings.chunk_size) {
		struct delivery delivery = {scratch};

		whole_chunks = (scratch->used - 1) / settings.chunk_size;
		scratch->outcome = 0;
		LOOP(whole_chunks, number_prefix, &delivery);
		parent = READ_ONCE(scratch->outcome);
		if (!parent)
			return false;
	}

	const void *key = chunk_at(scratch, whole_chunks * settings.chunk_size, parent);
	__u64 *count = bpf_map_lookup_elem(&counts, key);

	if (!count)
		count = find_or_add(&counts, key, &zero);
	if (count)
		COUNT(*count);
	return count != NULL;
}
