/* What became of the hits: the programs' counters, and the kernel's counts of what it skipped. */
#pragma once

#include "trace/maps.h"
#include "trace/probes.h"
#include "trace/traits.h"

struct event_tally {
	struct counters counters; /* since the start */
	uint64_t missed;
	bool missed_is_known;
	uint64_t missed_returns; /* of `missed`, those at returns that the PMU or a multi link took
				  */
	bool has_doubt;   /* there may be more misses than `missed`, so 0 would say too much */
	uint64_t cost_ns; /* in the programs, with an allowance for getting there */
	uint64_t recorded;
};

/* Bounds on the times that a kprobe has fired without its program being run. */
struct skip_bounds {
	int64_t least, most;
	bool is_known;
};

/* Set the first four members, then call tally_init(). */
struct tally {
	const struct plan *plan;
	const struct maps *maps;
	struct probes *probes;
	const struct traits *traits;
	struct event_tally *events;
	uint64_t shared_misses; /* that could be of any of several events */

	struct arena arena;
	struct counters *baselines; /* for each site */
	struct skip_bounds
		*skips; /* for each link: at the start, and after tally_stop() since then */
	bool has_stopped;
};

void tally_init(struct tally *tally);
void tally_deinit(struct tally *tally);
/* Counting starts from what has happened so far. */
void tally_start(struct tally *tally);
/* Reads the counts that take too long to read every second. */
void tally_stop(struct tally *tally);
/* Brings all but `recorded` up to date. */
void tally_update(struct tally *tally);
