/* What a trace prints: its events or aggregations, and the summary. */
#pragma once

#include "cli/call_report.h"
#include "cli/destination.h"
#include "cli/planning.h"
#include "collect/tracer.h"
#include "output/aggregation.h"
#include "output/event.h"

/* A zeroed report can be deinited. */
struct report {
	const struct planning *planning;
	struct tracer *tracer;
	struct output_style style;
	bool watches_processes;
	bool has_intervals;
	bool drops_the_rest; /* set it to print no more events, but still the summary */
	struct sink sink;
	struct wall_clock wall_clock;
	struct symbolizer *symbolizer;
	struct call_report *calls; /* one of these three */
	struct event_printer *events;
	struct aggregation_printer *aggregation;
	bool *may_fault_early; /* for each site: it reads user text before the kernel has */
	const struct plan_site *early_fault;
	struct unwound_stack unwound;
	bool has_lacked_copy;
};

/* Sets up the report of an attached tracer that has not started. The report must not move. */
void report_init(struct report *report, const struct options *options, struct planning *planning,
		 struct tracer *tracer, const struct destination *destination);
void report_deinit(struct report *report);

/* Prints a batch of hits. */
void report_hits(struct report *report);
/* Prints what was aggregated since the last time, or the starts that are open. */
struct error *report_totals(struct report *report, bool is_last) MUST_CHECK;
/* After tracer_stop(): prints all that is left, and the summary. */
struct error *report_finish(struct report *report) MUST_CHECK;
