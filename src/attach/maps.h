/* The maps that all of a run's programs share, and the settings that describe them. */
#pragma once

#include "attach/options.h"
#include "codegen/steps.h"

enum shared_map {
	MAP_CONTROL,
	MAP_RING,
	MAP_SLOTS,
	MAP_COUNTERS,
	MAP_LIMITS,
	MAP_NESTING,
	MAP_CALLS,
	MAP_ENTRIES,
	MAP_PREFIXES,
	MAP_COUNTS,
	MAP_TOTALS,
	MAP_START_PLACES,
	MAP_STARTS,
	MAP_MORE_STARTS,
	MAP_ROOTS,
	MAP_HOLDS,
	MAP_IDS,
	MAP_TASKS,
	MAP_CGROUPS,
	MAP_WHOLE_WALKS,
	SHARED_MAPS,
};

enum {
	MAX_AGGREGATION_KEYS = 32768,
	MAX_FOLLOWED_TASKS = 32768,
	MAX_OPEN_CALLS = 16384,
	MAX_OPEN_ROOTS = 16384,
	MAX_OPEN_USER_CALLS = 131072,  /* since programs recurse deeper, and have goroutines */
	RECORD_TEXT_LIMIT = 128 << 10, /* text and bytes beyond this many in one hit are cut */
};

struct maps {
	int fds[SHARED_MAPS];
	struct control *control;
	struct counters *counters; /* a row of one for each site, then the next row */
	struct settings settings;  /* those of the whole run */
	size_t cpu_count;          /* of possible CPUs */
	size_t slot_size;
	size_t room[FULL_KINDS]; /* entries of an aggregation's tables */
	const uint8_t *slots;
	const uint8_t *start_places; /* NULL if there are no pairs */
	uint64_t *whole_walks;       /* NULL if no stack is copied */
	uint8_t *holds;              /* the pool of chunks; NULL if nothing is held */
};

static inline size_t start_place_size(const struct start_settings *settings)
{
	return sizeof(struct start_place) + (1 + (size_t)settings->key_words) * sizeof(uint64_t) +
	       settings->size;
}

static inline uint64_t start_stack_number(const struct start_settings *settings,
					  const struct start *start)
{
	return settings->stack_number_at
		       ? *(const uint64_t *)((const char *)start + settings->stack_number_at)
		       : 0;
}

static inline size_t hold_pool_size(const struct root_settings *settings)
{
	return (size_t)(settings->chunk_mask + 1) << settings->chunk_shift;
}

/* The bytes of each CPU's value in the map of totals. */
static inline size_t running_totals_size(const struct plan *plan)
{
	return offsetof(struct running_totals, of) +
	       plan_measure_count(plan) * sizeof(struct running_total);
}

/* Makes it safe to call maps_deinit(). */
void maps_init(struct maps *maps);
void maps_deinit(struct maps *maps);
/* `settings.scope` must be set. */
struct error *maps_create(struct maps *maps, const struct code_source *source,
			  const struct trace_options *options, const struct code_needs *needs)
	MUST_CHECK;

struct bpf_object;

/* Has an object that is not loaded yet use those of the maps that it names. */
struct error *maps_share(const struct maps *maps, struct bpf_object *object) MUST_CHECK;
/* Reads an entry that no hit can change, and removes it. Gives 0 or a negative errno. */
int maps_take(const struct maps *maps, enum shared_map map, const void *key, void *value);
/*
 * A slot's memory, which starts with a struct scratch. It is mapped since a CPU skips its kprobes'
 * programs during a lookup by system call, and for as long as the caller is preempted in one.
 */
const void *maps_slot(const struct maps *maps, uint32_t slot);
/* Returns once every hit that began before the call has ended. */
void maps_wait_for_hits(const struct maps *maps);
