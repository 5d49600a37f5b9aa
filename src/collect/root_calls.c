#include "collect/root_calls.h"

#include <bpf/bpf.h>

/* The entries of a hold from `first` up to `end`, which is the return of a nested call. */
struct passing_call {
	size_t first, end;
};

struct hold {
	struct arena arena;
	VECTOR(struct hold_chunk *) chunks;
	VECTOR(const struct held *) entries;
};

static bool is_of_root(const struct plan *plan, uint32_t site)
{
	site &= ~(uint32_t)RECORD_AT_JUMP;
	return site < plan->sites.count && plan->sites.items[site].role == ROLE_ROOT;
}

/* False if the record is not the root's. */
static bool read_root_end(const struct plan *plan, const void *record, size_t size,
			  struct root_end *end)
{
	struct record_header header;

	if (size < sizeof(header) + sizeof(*end))
		return false;
	memcpy(&header, record, sizeof(header));
	memcpy(end, (const uint8_t *)record + size - sizeof(*end), sizeof(*end));
	return is_of_root(plan, header.site);
}

static void read_hold(const struct maps *maps, uint32_t number, struct hold *hold)
{
	const struct root_settings *settings = &maps->settings.roots;

	while (number && hold->chunks.count < settings->most_chunks) {
		uint8_t *bytes = maps->holds + ((size_t)((number - 1) & settings->chunk_mask)
						<< settings->chunk_shift);
		struct hold_chunk *chunk = *vector_push(&hold->arena, &hold->chunks, (void *)bytes);
		const size_t used = SMALLER(chunk->used, 1U << settings->chunk_shift);

		for (size_t at = sizeof(*chunk); at + sizeof(struct held) <= used;) {
			const struct held *held = (const void *)(bytes + at);

			at += sizeof(*held) + ROUND_UP((size_t)held->size, sizeof(uint64_t));
			if (at <= used)
				vector_push(&hold->arena, &hold->entries, held);
		}
		number = chunk->next;
	}
}

static struct hit *decode(const struct root_reader *reader, const void *record, size_t size)
{
	struct hit *hit = &reader->decoder->hit;
	struct root_end end;

	if (read_root_end(reader->decoder->plan, record, size, &end))
		size -= sizeof(end);
	hit->kernel_stack = hit->user_stack = (struct call_stack){.status = DATUM_UNAVAILABLE};
	hit->stack_copy = (struct datum){0};
	return record_decode(reader->decoder, record, size) ? hit : NULL;
}

static void visit_as(const struct root_reader *reader, struct hit *hit, enum hit_part part,
		     uint64_t frame)
{
	if (hit) {
		hit->part = part;
		hit->frame = frame;
	}
	reader->visit(reader->context, hit);
}

static void visit_entries(const struct root_reader *reader, const struct hold *hold, size_t first,
			  size_t end)
{
	for (size_t i = first; i < end; i++) {
		const struct held *held = hold->entries.items[i];

		if (held->size)
			visit_as(reader, decode(reader, held + 1, held->size), PART_EVENT,
				 held->frame);
		else if (held->site < reader->decoder->site_count)
			visit_as(reader, &(struct hit){.site = held->site}, PART_ENTRY,
				 held->frame);
	}
}

/* `whole` is the end of the outermost call. */
static void visit_end(const struct root_reader *reader, struct hit *hit, enum hit_part part,
		      const struct root_end *whole, uint32_t overflow)
{
	if (hit) {
		hit->overflow = overflow;
		hit->lacks_calls = (part == PART_END && whole->open_callees) ||
				   whole->flags & ROOT_IS_TOO_DEEP;
	}
	visit_as(reader, hit, part, 0);
}

/* In a call that does not pass: the outermost of the nested calls that do. */
static void visit_passing(const struct root_reader *reader, struct hold *hold,
			  const struct root_end *whole)
{
	const struct plan *plan = reader->decoder->plan;
	VECTOR(struct passing_call) calls = {0};
	VECTOR(size_t) open = {0};

	for (size_t i = 0; i < hold->entries.count; i++) {
		const struct held *held = hold->entries.items[i];
		struct root_end end;

		if (!held->size && is_of_root(plan, held->site))
			vector_push(&hold->arena, &open, i);
		if (!read_root_end(plan, held + 1, held->size, &end))
			continue;
		while (open.count &&
		       hold->entries.items[open.items[open.count - 1]]->frame != held->frame)
			open.count--;
		if (!open.count)
			continue;

		const size_t first = open.items[--open.count] + 1;

		if (!(end.flags & ROOT_PASSES))
			continue;
		while (calls.count && calls.items[calls.count - 1].first >= first)
			calls.count--;
		vector_push(&hold->arena, &calls, (struct passing_call){first, i});
	}
	vector_for_each(call, &calls) {
		const struct held *last = hold->entries.items[call->end];

		visit_entries(reader, hold, call->first, call->end);
		visit_end(reader, decode(reader, last + 1, last->size), PART_END, whole, 0);
	}
}

static void visit_unfinished(const struct root_reader *reader, const void *record,
			     const struct root_end *end)
{
	struct record_header header;

	memcpy(&header, record, sizeof(header));
	header.comm[COMM_SIZE - 1] = '\0';
	visit_end(reader,
		  &(struct hit){.site = header.site,
				.cpu = header.cpu,
				.tid = header.tid,
				.pid = header.pid,
				.time_ns = header.time_ns,
				.comm = header.comm,
				.kernel_stack.status = DATUM_UNAVAILABLE,
				.user_stack.status = DATUM_UNAVAILABLE},
		  PART_UNFINISHED, end, end->lost);
}

void root_calls_take(const struct root_reader *reader, const void *record, size_t size)
{
	struct hold hold = {0};
	struct root_end end;

	if (!read_root_end(reader->decoder->plan, record, size, &end) ||
	    end.flags & ROOT_IS_NESTED) {
		visit_as(reader, decode(reader, record, size), PART_EVENT, 0);
		return;
	}

	const bool is_unfinished = end.flags & ROOT_IS_UNFINISHED;

	read_hold(reader->maps, end.first_chunk, &hold);
	if (is_unfinished ? reader->maps->settings.roots.shows_unfinished
			  : end.flags & ROOT_PASSES) {
		visit_entries(reader, &hold, 0, hold.entries.count);
		if (is_unfinished)
			visit_unfinished(reader, record, &end);
		else
			visit_end(reader, decode(reader, record, size), PART_END, &end, end.lost);
	} else {
		visit_passing(reader, &hold, &end);
	}
	vector_for_each(chunk, &hold.chunks)
		__atomic_store_n(&(*chunk)->is_taken, false, __ATOMIC_RELEASE);
	arena_deinit(&hold.arena);
}

static int compare_entry_times(const void *left, const void *right)
{
	const struct root_call *a = left, *b = right;

	return COMPARE(a->header.time_ns, b->header.time_ns);
}

void root_calls_take_open(const struct root_reader *reader)
{
	const int map = reader->maps->fds[MAP_ROOTS];
	CLEANUP_ARENA struct arena arena = {0};
	VECTOR(struct root_call) calls = {0};
	struct root_call call;
	uint64_t key;

	while (bpf_map_get_next_key(map, NULL, &key) == 0) {
		if (maps_take(reader->maps, MAP_ROOTS, &key, &call) == 0 && call.frame)
			vector_push(&arena, &calls, call);
		else if (bpf_map_delete_elem(map, &key))
			break;
	}
	vector_sort(&calls, compare_entry_times);
	vector_for_each(open, &calls) {
		open->end.flags |= ROOT_IS_UNFINISHED;
		root_calls_take(reader, open, sizeof(open->header) + sizeof(open->end));
	}
}
