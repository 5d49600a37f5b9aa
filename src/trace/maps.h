/* The maps that all of a run's programs share, and the settings that describe them. */
#pragma once

#include "trace/job.h"

enum shared_map {
	MAP_CONTROL,
	MAP_RING,
	MAP_SLOTS,
	MAP_COUNTERS,
	MAP_LIMITS,
	MAP_CALLS,
	MAP_ENTRIES,
	MAP_PREFIXES,
	MAP_SUMS,
	MAP_IDS,
	MAP_TASKS,
	SHARED_MAPS,
};

enum {
	MAX_SUMS = 32768,
	MAX_FOLLOWED_TASKS = 32768,
	MAX_OPEN_CALLS = 16384,
};

struct maps {
	int fds[SHARED_MAPS];
	struct control *control;
	struct settings settings; /* those of the whole run */
	size_t cpu_count;         /* of possible CPUs */
	size_t slot_size;
};

/* Makes it safe to call maps_deinit(). */
void maps_init(struct maps *maps);
void maps_deinit(struct maps *maps);
/* `settings.scope` must be set. */
struct error *maps_create(struct maps *maps, const struct job_source *source,
			  const struct job_needs *needs) MUST_CHECK;

struct bpf_object;

/* Has an object that is not loaded yet use those of the maps that it names. */
struct error *maps_share(const struct maps *maps, struct bpf_object *object) MUST_CHECK;
/* Returns once every hit that began before the call has ended. */
void maps_wait_for_hits(const struct maps *maps);
