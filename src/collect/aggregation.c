/*
 * Every key carries one of two epochs. To read, the programs are moved to the other epoch; once the
 * hits in flight have ended nothing touches the old one, so its keys can be read and removed at
 * leisure and no count is lost in between.
 */
#include "collect/aggregation.h"

#include <bpf/bpf.h>
#include <errno.h>

struct chunk {
	struct chunk_header header;
	uint8_t bytes[ABI_MAX_CHUNK];
};

typedef VECTOR(struct chunk) chunk_vector;

struct reader {
	struct arena arena;
	const struct maps *maps;
	struct statistics *statistics;
	struct decoder *decoder;
	row_handler *handler;
	void *context;
	uint32_t round;
	struct table prefixes; /* from a number to its chunk */
	uint8_t *key;
	size_t key_room;
};

static struct error *list_chunks(struct reader *reader, enum shared_map map, chunk_vector *chunks)
{
	struct chunk chunk = {0};

	for (const struct chunk *previous = NULL;
	     bpf_map_get_next_key(reader->maps->fds[map], previous, &chunk) == 0;
	     previous = &chunk) {
		if (chunk.header.owner % 2 == reader->round % 2)
			vector_push(&reader->arena, chunks, chunk);
	}
	return errno == ENOENT ? NULL
			       : error_system(errno, "cannot list the keys of the aggregation");
}

static struct error *take_value(const struct reader *reader, enum shared_map map,
				const struct chunk *chunk, void *value)
{
	if (maps_take(reader->maps, map, chunk, value))
		return error_system(errno, "cannot read a count");
	return NULL;
}

static struct error *take_prefixes(struct reader *reader)
{
	chunk_vector chunks = {0};

	TRY(list_chunks(reader, MAP_PREFIXES, &chunks));
	vector_for_each(chunk, &chunks) {
		uint32_t number;

		TRY(take_value(reader, MAP_PREFIXES, chunk, &number));
		*table_slot(&reader->arena, &reader->prefixes, &number, sizeof(number)) = chunk;
	}
	return NULL;
}

/* Puts together the key that ends with `chunk`, backwards from the end of the reader's room. */
static bool join_key(struct reader *reader, const struct chunk *chunk, size_t *start)
{
	size_t size = reader->maps->settings.chunk_size;

	for (*start = reader->key_room; chunk && *start >= size;) {
		uint32_t parent = chunk->header.parent;

		*start -= size;
		memcpy(reader->key + *start, chunk->bytes, size);
		if (!parent)
			return true;
		chunk = table_get(&reader->prefixes, &parent, sizeof(parent));
	}
	return false;
}

static bool decode_key(struct reader *reader, const struct chunk *chunk, struct hit *key)
{
	const uint32_t site = chunk->header.owner % (1U << OWNER_BUCKET_SHIFT) / 2;
	size_t start;

	return join_key(reader, chunk, &start) &&
	       record_decode_key(reader->decoder, site, reader->key + start,
				 reader->key_room - start, key);
}

static void hand_over(struct reader *reader, const struct aggregation_row *row)
{
	const struct statistics *statistics = reader->statistics;

	reader->handler(reader->context, row);
	statistics->events[statistics->plan->sites.items[row->key.site].event].recorded +=
		row->count;
}

/* The hits are counted with their sums, or else in the buckets of the first measure. */
static struct error *take_counts(struct reader *reader)
{
	const struct settings *settings = &reader->maps->settings;
	uint64_t *by_cpu = arena_alloc(&reader->arena, reader->maps->cpu_count, sizeof(*by_cpu));
	chunk_vector chunks = {0};

	TRY(list_chunks(reader, MAP_COUNTS, &chunks));
	vector_for_each(chunk, &chunks) {
		struct aggregation_row row = {.measure = chunk->header.owner >> OWNER_MEASURE_SHIFT,
					      .bucket = chunk->header.owner >> OWNER_BUCKET_SHIFT &
							UNREAD_BUCKET};
		uint64_t count = 0;

		TRY(take_value(reader, MAP_COUNTS, chunk, by_cpu));
		for (size_t cpu = 0; cpu < reader->maps->cpu_count; cpu++)
			count += by_cpu[cpu];
		row.count = settings->has_sums || row.measure ? 0 : count;
		row.in_bucket = settings->measures[0] ? count : 0;
		if (count && decode_key(reader, chunk, &row.key))
			hand_over(reader, &row);
	}
	return NULL;
}

static wide_number number_of_rank(uint64_t rank, bool is_signed)
{
	return is_signed ? (wide_number)rank + INT64_MIN : rank;
}

static void add_running(struct total *total, const struct running_total *running, uint64_t count,
			bool is_signed)
{
	total_add(total, &(struct total){
				 .read = count - running->unread,
				 .unread = running->unread,
				 .sum = (wide_number)((unsigned __int128)running->high << 64 |
						      running->low),
				 .min = number_of_rank(~running->lowest, is_signed),
				 .max = number_of_rank(running->highest, is_signed),
			 });
}

static struct error *take_totals(struct reader *reader)
{
	const struct plan *plan = reader->statistics->plan;
	const size_t size = running_totals_size(plan);
	uint8_t *by_cpu = arena_alloc(&reader->arena, reader->maps->cpu_count, size);
	chunk_vector chunks = {0};

	TRY(list_chunks(reader, MAP_TOTALS, &chunks));
	vector_for_each(chunk, &chunks) {
		struct total totals[PLAN_MAX_MEASURES] = {0};
		struct aggregation_row row = {.totals = totals};

		TRY(take_value(reader, MAP_TOTALS, chunk, by_cpu));
		if (!decode_key(reader, chunk, &row.key))
			continue;
		for (size_t cpu = 0; cpu < reader->maps->cpu_count; cpu++) {
			struct running_totals own = {0};

			memcpy(&own, by_cpu + cpu * size, size);
			row.count += own.count;
			for (size_t i = 0; i < plan_measure_count(plan); i++)
				add_running(&totals[i], &own.of[i], own.count,
					    plan->sites.items[row.key.site].action.signs >> i & 1);
		}
		hand_over(reader, &row);
	}
	return NULL;
}

static void take_quick(struct reader *reader, const struct quick_totals *quick)
{
	const struct plan *plan = reader->statistics->plan;
	struct total totals[PLAN_MAX_MEASURES] = {0};
	struct aggregation_row row = {.count = quick->count, .totals = totals};
	struct chunk chunk = {.header.owner = quick->owner};

	memcpy(chunk.bytes, quick->key, sizeof(quick->key));
	if (quick->round != reader->round || !quick->count || !decode_key(reader, &chunk, &row.key))
		return;
	for (size_t i = 0; i < plan_measure_count(plan); i++)
		add_running(&totals[i], &quick->of[i], quick->count,
			    plan->sites.items[row.key.site].action.signs >> i & 1);
	hand_over(reader, &row);
}

static void take_quick_totals(struct reader *reader)
{
	const struct settings *settings = &reader->maps->settings;

	for (uint32_t slot = 0; settings->quick_at && slot < settings->slot_count; slot++) {
		const uint8_t *memory = maps_slot(reader->maps, slot);
		const struct quick_totals *all = (const void *)(memory + settings->quick_at);

		for (size_t i = 0; i < 2 << ABI_QUICK_BITS; i++)
			take_quick(reader, &all[i]);
	}
}

struct error *aggregation_take(struct statistics *statistics, struct decoder *decoder,
			       row_handler *handler, void *context)
{
	struct control *control = statistics->maps->control;
	struct reader reader = {.maps = statistics->maps,
				.statistics = statistics,
				.decoder = decoder,
				.handler = handler,
				.context = context,
				.round = control->round};

	reader.key_room = statistics->maps->settings.contents_room + ABI_MAX_CHUNK;
	reader.key = arena_alloc(&reader.arena, reader.key_room, 1);
	__atomic_store_n(&control->round, reader.round + 1, __ATOMIC_SEQ_CST);
	maps_wait_for_hits(statistics->maps);
	take_quick_totals(&reader);

	struct error *error = take_prefixes(&reader) ?: take_totals(&reader) ?: take_counts(&reader);

	arena_deinit(&reader.arena);
	return error;
}
