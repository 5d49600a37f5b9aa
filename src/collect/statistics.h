/* What became of the hits: the programs' counters, and the kernel's counts of what it skipped. */
#pragma once

#include "attach/maps.h"
#include "attach/probes.h"
#include "kernel/traits.h"

struct event_statistics {
	struct counters counters; /* since the start */
	enum call_role role;
	uint64_t missed;
	bool missed_is_known;
	uint64_t missed_returns; /* of `missed`, those at returns of the PMU or a multi link */
	bool may_lack_exits;     /* an exit may have found that its open call was evicted */
	bool has_doubt;    /* there may be more misses than `missed`, so 0 would say too much */
	bool was_silenced; /* its hook has been switched off, so no count of misses is true */
	uint64_t cost_ns;  /* in the programs, with an allowance for getting there */
	uint64_t recorded;
	/* Of the hits that have passed in the kernel, under a plan with a root. */
	uint64_t refused, past_limit;
	uint64_t unfinished; /* calls of the root that are recorded, and never were a hit */
	uint64_t paired;     /* hits that have done their work by keeping or ending a start */
};

/* Set the first four members, then call statistics_init(). */
struct statistics {
	const struct plan *plan;
	const struct maps *maps;
	struct probes *probes;
	const struct traits *traits;
	struct event_statistics *events;
	uint64_t shared_misses; /* that could be of any of several events */
	uint64_t graph_misses;  /* of multi links that run on the function graph tracer */

	struct arena arena;
	struct counters *baselines; /* for each site */
	bool has_stopped;
};

void statistics_init(struct statistics *statistics);
void statistics_deinit(struct statistics *statistics);
/* Counting starts from what has happened so far. */
void statistics_start(struct statistics *statistics);
/* Reads the counts that take too long to read every second. */
void statistics_stop(struct statistics *statistics);
/* Gives the tail calls that were under way at the stop time to arrive, so that they are not astray.
 */
void statistics_await_jumps(struct statistics *statistics);
/* Brings all but `recorded` up to date. */
void statistics_update(struct statistics *statistics);
