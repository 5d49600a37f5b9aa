/*
 * The hold of a root call: the records of what has happened inside it, kept in the kernel until its
 * return tells whether they are wanted. It is a chain of chunks from one pool, which the tracer has
 * mapped. The tracer frees the chunks of a hold that was handed to it.
 */
#pragma once

#include "atomic.h"
#include "loop.h"

MAP(holds, BPF_MAP_TYPE_ARRAY, 4, sizeof(struct hold_chunk));

enum {
	CHUNK_SEARCH = 256,
	CHUNK_STRIDE =
		1237, /* odd, so it reaches every chunk; long, so it skips runs of used ones */
};

/* Chunks are numbered from 1. */
INLINE struct hold_chunk *hold_chunk_at(__u64 number)
{
	__u8 *pool = array_at(&holds, 0);

	if (!pool || !number)
		return NULL;
	return (void *)(pool +
			(((number - 1) & settings.roots.chunk_mask) << settings.roots.chunk_shift));
}

INLINE __u32 chunk_tried(__u32 start, __u32 attempt)
{
	return ((start + attempt * CHUNK_STRIDE) & settings.roots.chunk_mask) + 1;
}

STEP long try_chunk(__u32 attempt, const __u32 *start)
{
	const __u32 number = chunk_tried(*start, attempt);
	struct hold_chunk *chunk = hold_chunk_at(number);

	return attempt == CHUNK_SEARCH || (chunk && !READ_ONCE(chunk->is_taken) &&
					   replace(&chunk->is_taken, false, true, number));
}

DEFINE_NUMBER_LOOP(try_chunk, 17, __u32)

/* Gives an empty chunk's number, or 0. */
SEPARATE int take_chunk(__u32 start)
{
	const __u32 attempt = LOOP(CHUNK_SEARCH + 1, try_chunk, &start, start) - 1;
	struct hold_chunk *chunk = hold_chunk_at(chunk_tried(start, attempt));

	if (attempt >= CHUNK_SEARCH || !chunk)
		return 0;
	chunk->next = 0;
	chunk->used = sizeof(*chunk);
	return (int)chunk_tried(start, attempt);
}

STEP long free_next_chunk(__u32 step __attribute__((unused)), const __u64 *key)
{
	struct root_call *root = bpf_map_lookup_elem(&roots, key);
	struct hold_chunk *chunk = root ? hold_chunk_at(root->end.first_chunk) : NULL;

	if (!chunk)
		return 1;
	root->end.first_chunk = chunk->next;
	release(&chunk->is_taken, false);
	return 0;
}

DEFINE_NUMBER_LOOP(free_next_chunk, 128, __u64)

SEPARATE int free_hold(__u64 key)
{
	LOOP(settings.roots.most_chunks, free_next_chunk, &key, key);
	return 0;
}

/* Room for an entry with `size` bytes after its header. Once one has found none, no later one does.
 */
INLINE struct held *add_held(struct scratch *scratch, struct root_call *root, __u32 size)
{
	const __u64 chunk_size = 1ULL << settings.roots.chunk_shift;
	const __u32 whole = sizeof(struct held) + (size + 7) / 8 * 8;
	struct hold_chunk *chunk = hold_chunk_at(root->last_chunk);

	if (root->end.lost || !chunk || chunk->used + whole > chunk_size) {
		const __u32 number = root->end.lost || root->chunks == settings.roots.most_chunks
					     ? 0
					     : take_chunk(scratch->chunk_hint + scratch->slot);

		if (!number) {
			root->end.lost++;
			return NULL;
		}
		if (chunk)
			chunk->next = number;
		else
			root->end.first_chunk = number;
		scratch->chunk_hint = number - 1 - scratch->slot;
		root->last_chunk = number;
		root->chunks++;
		chunk = hold_chunk_at(number);
		if (!chunk)
			return NULL;
	}

	struct held *held = (void *)((__u8 *)chunk + (chunk->used & (chunk_size - 8)));

	*held = (struct held){.size = size, .frame = scratch->key.frame};
	chunk->used += whole;
	return held;
}

/* Holds the hit's record. False if there is no room. */
SEPARATE int hold_record(__u32 slot)
{
	struct scratch *scratch = array_at(&slots, slot);
	struct root_call *root = scratch ? bpf_map_lookup_elem(&roots, &scratch->root_key) : NULL;

	if (!settings.roots.holds || !root)
		return false;

	const __u32 size = sizeof(scratch->header) + scratch->used;
	struct held *held = add_held(scratch, root, size);

	if (held)
		bpf_probe_read_kernel(
			held + 1, bounded(size, sizeof(scratch->header) + settings.contents_room),
			&scratch->header);
	return held != NULL;
}

/* Notes that a call of the site's function begins. */
SEPARATE int hold_entry(__u32 slot, __u32 site)
{
	struct scratch *scratch = array_at(&slots, slot);
	struct root_call *root = scratch ? bpf_map_lookup_elem(&roots, &scratch->root_key) : NULL;
	struct held *held = settings.roots.holds && root ? add_held(scratch, root, 0) : NULL;

	if (held)
		held->site = site;
	return 0;
}
