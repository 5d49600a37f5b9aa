#include "collect/open_starts.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/log.h"

enum {
	BATCH = 512,
	COPY_TRIES = 4,
};

struct listing {
	struct arena arena;
	const struct start_settings *settings;
	VECTOR(struct saved_record {
		size_t size;
		struct record_header *header;
		uint64_t stack_number;
	}) records;
};

struct counting {
	const struct plan *plan;
	struct event_counts *counts;
};

/* Hits may change the place meanwhile. A new start there has a new time. */
static bool copy_place(const struct start_place *place, const struct start_settings *settings,
		       struct start *copy)
{
	const struct start *start = (const void *)(place->key + 1 + settings->key_words);

	for (int i = 0; i < COPY_TRIES; i++) {
		const uint64_t tag = __atomic_load_n(&place->tag, __ATOMIC_SEQ_CST);

		if (!tag)
			return false;
		memcpy(copy, start, settings->size);
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (!(tag & ABI_TAG_IS_BUSY) &&
		    __atomic_load_n(&place->tag, __ATOMIC_SEQ_CST) == tag &&
		    start->head.header.time_ns == copy->head.header.time_ns)
			return true;
	}
	return false;
}

static void visit_overflowed(const struct maps *maps, enum shared_map map, start_visitor *visit,
			     void *context)
{
	const struct start_settings *settings = &maps->settings.starts;
	CLEANUP_FREE uint64_t *keys = xcalloc(BATCH * (1UL + settings->key_words), sizeof(*keys));
	CLEANUP_FREE uint8_t *values = xcalloc(BATCH, settings->size);
	uint32_t position;
	int failure = 0;

	for (uint32_t *from = NULL; !failure; from = &position) {
		uint32_t count = BATCH;

		failure = bpf_map_lookup_batch(maps->fds[map], from, &position, keys, values,
					       &count, NULL);
		if (failure && failure != -ENOENT)
			log_warning("cannot read all the open starts: %s", strerror(-failure));
		for (size_t i = 0; (!failure || failure == -ENOENT) && i < count; i++)
			visit(context, (const void *)(values + i * settings->size));
	}
}

void open_starts_visit(const struct maps *maps, start_visitor *visit, void *context)
{
	const struct start_settings *settings = &maps->settings.starts;
	CLEANUP_FREE struct start *copy = xcalloc(1, settings->size + 1);
	bool has_overflowed = false;

	for (size_t i = 0; maps->start_places && i <= settings->place_mask; i++) {
		const struct start_place *place =
			(const void *)(maps->start_places + i * start_place_size(settings));

		has_overflowed |= place->overflowed != 0;
		if (copy_place(place, settings, copy))
			visit(context, copy);
	}
	if (has_overflowed)
		visit_overflowed(maps, MAP_STARTS, visit, context);
	if (has_overflowed && maps->control->has_more_starts)
		visit_overflowed(maps, MAP_MORE_STARTS, visit, context);
}

static void count_start(void *context, const struct start *start)
{
	const struct counting *counting = context;
	const uint32_t site = start->head.header.site & ~(uint32_t)RECORD_AT_JUMP;

	if (site < counting->plan->sites.count)
		counting->counts[counting->plan->sites.items[site].event].open++;
}

void open_starts_count(const struct statistics *statistics, struct event_counts *counts)
{
	open_starts_visit(statistics->maps, count_start,
			  &(struct counting){statistics->plan, counts});
}

static void save_start(void *context, const struct start *start)
{
	struct listing *listing = context;
	const size_t size = SMALLER(start->head.size, listing->settings->room);
	struct record_header *header =
		arena_alloc_unset(&listing->arena, 1, sizeof(*header) + size);

	*header = start->head.header;
	memcpy(header + 1, start->cells + listing->settings->kept_count, size);
	vector_push(&listing->arena, &listing->records,
		    (struct saved_record){sizeof(*header) + size, header,
					  start_stack_number(listing->settings, start)});
}

static int compare_times(const void *left, const void *right)
{
	const struct saved_record *a = left, *b = right;

	return COMPARE(a->header->time_ns, b->header->time_ns);
}

void open_starts_list(const struct statistics *statistics, struct decoder *decoder, uint64_t now_ns,
		      hit_handler *handler, void *context)
{
	struct listing listing = {.settings = &statistics->maps->settings.starts};

	open_starts_visit(statistics->maps, save_start, &listing);
	vector_sort(&listing.records, compare_times);
	vector_for_each(record, &listing.records) {
		if (record->header->time_ns > now_ns)
			break;
		if (!record_decode(decoder, record->header, record->size)) {
			log_warning("an open start of %zu bytes makes no sense", record->size);
			continue;
		}
		decoder->hit.stack_number = record->stack_number;
		decoder->hit.age_ns = now_ns - record->header->time_ns;
		if (!handler(context, &decoder->hit))
			break;
	}
	arena_deinit(&listing.arena);
}
