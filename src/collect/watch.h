/* The checks made while tracing: loss, --max-overhead and hooks switched off. */
#pragma once

#include "collect/statistics.h"

/* Set the first two members, then call watch_start(). */
struct watch {
	struct statistics *statistics;
	const struct trace_options *options;

	uint64_t checked_ns;
	uint64_t dropped, crowded, missed, missed_returns, no_room; /* as last reported */
	bool has_reported_overrun, has_reported_roots;
	bool has_lost_root;         /* to --max-overhead, so the trace must end */
	const char *kprobes_switch; /* its path, or NULL */
	uint64_t *costs_ns;         /* for each event, as last seen */
};

void watch_start(struct watch *watch);
/* After statistics_update(). Once the trace has stopped it only reports. */
void watch_check(struct watch *watch, bool has_stopped);
