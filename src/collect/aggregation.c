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
	uint32_t epoch;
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
		if (chunk.header.owner % 2 == reader->epoch)
			vector_push(&reader->arena, chunks, chunk);
	}
	return errno == ENOENT ? NULL
			       : error_system(errno, "cannot list the keys of the aggregation");
}

static struct error *take_value(const struct reader *reader, enum shared_map map,
				const struct chunk *chunk, void *value)
{
	if (bpf_map_lookup_and_delete_elem(reader->maps->fds[map], chunk, value))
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

static struct error *take_rows(struct reader *reader, struct statistics *statistics,
			       struct decoder *decoder, row_handler *handler, void *context)
{
	uint64_t *by_cpu = arena_alloc(&reader->arena, reader->maps->cpu_count, sizeof(*by_cpu));
	uint64_t buckets[HISTOGRAM_BUCKETS + 1] = {0};
	bool has_histogram = decoder->plan->aggregation->histogram != NULL;
	chunk_vector chunks = {0};

	TRY(take_prefixes(reader));
	TRY(list_chunks(reader, MAP_COUNTS, &chunks));
	vector_for_each(chunk, &chunks) {
		struct aggregation_row row = {.buckets = has_histogram ? buckets : NULL};
		uint32_t bucket;
		size_t start;

		TRY(take_value(reader, MAP_COUNTS, chunk, by_cpu));
		for (size_t cpu = 0; cpu < reader->maps->cpu_count; cpu++)
			row.count += by_cpu[cpu];
		if (!row.count || !join_key(reader, chunk, &start) ||
		    !record_decode_key(decoder, chunk->header.owner / 2, reader->key + start,
				       reader->key_room - start, &row.key, &bucket))
			continue;
		buckets[bucket] = row.count;
		row.unread = has_histogram ? buckets[HISTOGRAM_BUCKETS] : 0;
		handler(context, &row);
		buckets[bucket] = 0;
		statistics->events[statistics->plan->sites.items[row.key.site].event].recorded +=
			row.count;
	}
	return NULL;
}

struct error *aggregation_take(struct statistics *statistics, struct decoder *decoder,
			       row_handler *handler, void *context)
{
	struct control *control = statistics->maps->control;
	struct reader reader = {.maps = statistics->maps, .epoch = control->epoch};

	reader.key_room = statistics->maps->settings.contents_room + ABI_MAX_CHUNK;
	reader.key = arena_alloc(&reader.arena, reader.key_room, 1);
	__atomic_store_n(&control->epoch, !reader.epoch, __ATOMIC_SEQ_CST);
	maps_wait_for_hits(statistics->maps);

	struct error *error = take_rows(&reader, statistics, decoder, handler, context);

	arena_deinit(&reader.arena);
	return error;
}
