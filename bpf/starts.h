/*
 * The starts of pairs, each kept under its key until an end uses it up.
 *
 * A key's hash picks a place in an array, which needs no lock and no allocation. Only a start that
 * finds its place taken goes into a hash map whose memory is ready. Past that comes one which takes
 * memory as it is used, but cannot get it quickly while interrupts are off.
 */
#pragma once

#include "atomic.h"
#include "loop.h"
#include "scope.h"

enum {
	TAG_IS_USED = 2,
	FEW_CELLS = 4,
	ERROR_EXISTS = -17,
	ERROR_FULL = -7,
};

MAP(start_places, BPF_MAP_TYPE_ARRAY, 4, sizeof(struct start_place));
MAP(starts, BPF_MAP_TYPE_HASH, 8, sizeof(struct start));
MAP(more_starts, BPF_MAP_TYPE_HASH, 8, sizeof(struct start));

INLINE bool is_start(__u64 cookie)
{
	return settings.has_starts && cookie & COOKIE_STARTS_PAIR;
}

INLINE bool is_end(__u64 cookie)
{
	return settings.has_ends && cookie & COOKIE_ENDS_PAIR;
}

INLINE __u64 mix(__u64 hash, __u64 word)
{
	return (hash ^ hash >> 32 ^ word) * MIXER;
}

/* Gathers the key from its cells. Gives its tag, or 0 if a part could not be read. */
INLINE __u64 gather_key(struct pairing *pairing, __u64 pair)
{
	__u64 hash = mix(0, pair), failures = 0;

	pairing->key[0] = pair;
#pragma unroll
	for (int i = 0; i < ABI_KEY_WORDS; i++) {
		if (i >= settings.starts.key_words)
			break;
		pairing->key[i + 1] = pairing->key_cells[i].value;
		failures |= pairing->key_cells[i].status;
		hash = mix(hash, pairing->key_cells[i].value);
	}
	return failures ? 0 : (hash & ~(__u64)ABI_TAG_IS_BUSY) | TAG_IS_USED;
}

INLINE __u32 index_of_tag(__u64 tag)
{
	return tag >> 48 & settings.starts.place_mask;
}

INLINE struct start_place *place_of_tag(__u64 tag)
{
	return array_at(&start_places, index_of_tag(tag));
}

INLINE struct start *start_in(struct start_place *place)
{
	return (void *)(place->key + 1 + settings.starts.key_words);
}

INLINE __u8 *contents_of(struct start *start)
{
	return (void *)(start->cells + settings.starts.kept_count);
}

INLINE __u64 *stack_number_of(struct start *start)
{
	return (void *)((__u8 *)start + settings.starts.stack_number_at);
}

/* Takes the place for this CPU alone, if it has that tag. */
INLINE bool lock_place(struct start_place *place, __u64 tag, __u64 own)
{
	return READ_ONCE(place->tag) == tag &&
	       replace(&place->tag, tag, own | ABI_TAG_IS_BUSY, index_of_tag(own));
}

INLINE void unlock_place(struct start_place *place, __u64 tag)
{
	release(&place->tag, tag);
}

INLINE bool lock_if_same_key(struct start_place *place, __u64 tag, const __u64 *key)
{
	__u64 difference = 0;

	if (!lock_place(place, tag, tag))
		return false;
#pragma unroll
	for (int i = 0; i <= ABI_KEY_WORDS; i++) {
		if (i <= settings.starts.key_words)
			difference |= place->key[i] ^ key[i];
	}
	if (difference)
		unlock_place(place, tag);
	return !difference;
}

INLINE void copy_cells(struct cell *to, const struct cell *from)
{
	if (settings.starts.kept_count > FEW_CELLS) {
		bpf_probe_read_kernel(to, settings.starts.kept_count * sizeof(*to), from);
		return;
	}
#pragma unroll
	for (int i = 0; i < FEW_CELLS; i++) {
		if (i < settings.starts.kept_count)
			to[i] = from[i];
	}
}

INLINE void write_start(struct start *to, struct scratch *scratch)
{
	const __u64 from = scratch->pairing.from.value, size = scratch->used - from;

	to->head.header.time_ns = scratch->header.time_ns;
	to->head.header.site = scratch->header.site;
	if (settings.starts.keeps_task)
		to->head.header = scratch->header;
	copy_cells(to->cells, scratch->pairing.kept);
	if (!settings.starts.room)
		return;
	to->head.from = from;
	to->head.size = size;
	to->head.stacks_at = scratch->pairing.stacks_at - from;
	if (settings.starts.stack_number_at)
		*stack_number_of(to) = scratch->pairing.stack_number;
	bpf_probe_read_kernel(contents_of(to), bounded(size, settings.starts.room),
			      scratch->contents + bounded(from, settings.contents_room));
}

/* Past the contents, a slot has room for a start to be put together, and for those of one found. */
INLINE struct start *spare_start(struct scratch *scratch)
{
	return (void *)((__u8 *)scratch + settings.starts.spare_at);
}

INLINE __u8 *found_contents(struct scratch *scratch)
{
	return (__u8 *)spare_start(scratch) + settings.starts.size;
}

INLINE void read_start(struct scratch *scratch, struct start *from)
{
	struct start_head *head = &scratch->pairing.origin;

	head->header.time_ns = from->head.header.time_ns;
	if (settings.starts.keeps_task || settings.starts.room)
		*head = from->head;
	if (settings.starts.stack_number_at)
		scratch->pairing.origin_stack_number = *stack_number_of(from);
	copy_cells(scratch->pairing.found, from->cells);
	if (settings.starts.room)
		bpf_probe_read_kernel(found_contents(scratch),
				      bounded(head->size, settings.starts.room), contents_of(from));
}

INLINE bool remove_overflowed(struct start_place *place, const __u64 *key)
{
	if (bpf_map_delete_elem(&starts, key) &&
	    (!READ_ONCE(control.has_more_starts) || bpf_map_delete_elem(&more_starts, key)))
		return false;
	__sync_fetch_and_add(&place->overflowed, -1);
	return true;
}

/* An older start goes first, so that it does not outlive one that finds no room. */
INLINE bool overflow(struct scratch *scratch, struct start_place *place, struct counters *counters)
{
	const __u64 *key = scratch->pairing.key;
	struct start *start = spare_start(scratch);

	if (READ_ONCE(place->overflowed) && remove_overflowed(place, key))
		COUNT(counters->replaced);
	write_start(start, scratch);
	COUNT(place->overflowed);

	/* Before Linux 6.4 only the low half of the result is set. */
	int failure = (int)bpf_map_update_elem(&starts, key, start, BPF_NOEXIST);

	if (failure && failure != ERROR_EXISTS && settings.starts.can_grow) {
		control.has_more_starts = true;
		failure = (int)bpf_map_update_elem(&more_starts, key, start, BPF_NOEXIST);
	}
	if (!failure)
		return true;
	__sync_fetch_and_add(&place->overflowed, -1);
	/* Another CPU's start with this key has come in between, and counts as the later one. */
	if (failure == ERROR_EXISTS) {
		COUNT(counters->replaced);
		return true;
	}
	if (failure == ERROR_FULL)
		control.is_full[FULL_STARTS] = true;
	COUNT(counters->no_room);
	return false;
}

/* Keeps the start that the routine has staged. */
INLINE bool keep_start(struct scratch *scratch, struct counters *counters)
{
	struct pairing *pairing = &scratch->pairing;
	const __u64 tag = gather_key(pairing, pairing->staged.value);
	struct start_place *place = place_of_tag(tag);

	if (UNLIKELY(!tag || !place)) {
		COUNT(counters->no_key);
		return false;
	}
	if (LIKELY(lock_place(place, 0, tag))) {
		if (UNLIKELY(READ_ONCE(place->overflowed)) &&
		    remove_overflowed(place, pairing->key))
			COUNT(counters->replaced);
	} else if (lock_if_same_key(place, tag, pairing->key)) {
		COUNT(counters->replaced);
	} else {
		return overflow(scratch, place, counters);
	}
#pragma unroll
	for (int i = 0; i <= ABI_KEY_WORDS; i++) {
		if (i <= settings.starts.key_words)
			place->key[i] = pairing->key[i];
	}
	write_start(start_in(place), scratch);
	unlock_place(place, tag);
	return true;
}

INLINE bool take_start(struct scratch *scratch, __u64 tag)
{
	const __u64 *key = scratch->pairing.key;
	struct start_place *place = place_of_tag(tag);

	if (!tag || !place)
		return false;
	if (lock_if_same_key(place, tag, key)) {
		read_start(scratch, start_in(place));
		unlock_place(place, 0);
		return true;
	}

	struct start *start =
		READ_ONCE(place->overflowed) ? bpf_map_lookup_elem(&starts, key) : NULL;

	if (!start && READ_ONCE(control.has_more_starts))
		start = bpf_map_lookup_elem(&more_starts, key);
	if (start)
		read_start(scratch, start);
	return start && remove_overflowed(place, key);
}

/*
 * At an end: uses up the start with its key, and gives an enum verdict. With `may_lack_start` the
 * site starts the same pair, so it goes on without one if its task is in scope.
 */
RUNTIME long end_pair(struct scratch *scratch, __u64 cookie, __u64 pair, __u64 may_lack_start)
{
	struct pairing *pairing = &scratch->pairing;

	if (!settings.has_ends)
		return VERDICT_FILTERED;

	const __u64 tag = gather_key(pairing, pair);

	if (take_start(scratch, tag)) {
		if (!is_timed_first())
			scratch->header.time_ns = bpf_ktime_get_ns();

		const __s64 latency =
			(__s64)(scratch->header.time_ns - pairing->origin.header.time_ns);

		pairing->latency = (struct cell){latency < 0 ? 0 : latency, STATUS_OK};
		return VERDICT_PASSED;
	}
	if (!is_in_scope(*(__u64 *)&scratch->header.tid))
		return VERDICT_FILTERED;

	struct counters *counters = counters_of(scratch->header.cpu, site_of(cookie));

	if (tag)
		COUNT(counters->no_start);
	else if (!may_lack_start)
		COUNT(counters->no_key);
	if (!may_lack_start)
		return VERDICT_FILTERED;
	if (!is_timed_first())
		scratch->header.time_ns = bpf_ktime_get_ns();
	pairing->latency.status = STATUS_UNAVAILABLE;
#pragma nounroll
	for (int i = 0; i < ABI_KEPT && i < settings.starts.kept_count; i++)
		pairing->found[i].status = STATUS_UNAVAILABLE;
	return VERDICT_PASSED;
}

/* Copies the item that was at `offset` in the start's record. Gives what a text_ function does. */
INLINE long fetch_kept(struct scratch *scratch, __u8 *out, __u64 limit, __u64 offset)
{
	if (!settings.starts.room)
		return -STATUS_UNAVAILABLE;

	const struct item *item =
		(void *)(found_contents(scratch) +
			 bounded(offset - scratch->pairing.origin.from, settings.starts.room));
	const __u64 length = item->length < limit ? item->length : limit;

	if (item->status > STATUS_CUT)
		return -(long)item->status;
	bpf_probe_read_kernel(out, bounded(length, settings.item_room), item + 1);
	return describe_item(length, length < item->length ? STATUS_CUT : item->status,
			     item->detail);
}

/* Every bit of the word reaches every bit of the result, so no later word can cancel it by chance.
 */
INLINE __u64 mix_fully(__u64 hash, __u64 word)
{
	return mix(mix(mix(hash, word), 0), 0);
}

STEP long digest_word(__u32 index, struct scratch *const *shared)
{
	struct scratch *scratch = *shared;
	const __u8 *word = next_bytes(scratch) + bounded(8ULL * index, settings.item_room - 8);

	scratch->outcome = mix_fully(scratch->outcome, *(const __u64 *)word);
	return 0;
}

DEFINE_SCRATCH_LOOP(digest_word, 96)

/* A number that stands for the text at the end of the record, in a key; or a negated status. */
SEPARATE long digest_text(__u32 slot, __u64 text)
{
	struct scratch *scratch = array_at(&slots, slot), *shared = scratch;
	const __u64 length = text & TEXT_LENGTH;

	if (!scratch || text & TEXT_CUT)
		return -STATUS_UNAVAILABLE;
	*(__u64 *)(next_bytes(scratch) + bounded(length, settings.item_room - 8)) = 0;
	scratch->outcome = length;
	LOOP((length + 7) / 8, digest_word, &shared, slot);
	return (long)(mix(READ_ONCE(scratch->outcome), 0) >> 1);
}
