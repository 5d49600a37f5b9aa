/* What became of the hits: the programs' counters, and the kernel's counts of what it skipped. */
#pragma once

#include "trace/maps.h"
#include "trace/probes.h"

struct event_tally {
	struct counters counters; /* since the start */
	uint64_t missed;
	bool missed_is_known;
	uint64_t missed_returns; /* of `missed`, those at returns that the PMU or a multi link took
				  */
	uint64_t cost_ns;        /* in the programs, with an allowance for getting there */
	uint64_t recorded;
};

/* Set the first three members, then call tally_init(). */
struct tally {
	const struct plan *plan;
	const struct maps *maps;
	struct probes *probes;
	struct event_tally *events;
	uint64_t shared_misses; /* that could be of any of several events */

	struct arena arena;
	struct counters *baselines; /* for each site */
};

void tally_init(struct tally *tally);
void tally_deinit(struct tally *tally);
/* Counting starts from what has happened so far. */
void tally_start(struct tally *tally);
/* Brings all but `recorded` up to date. */
void tally_update(struct tally *tally);
