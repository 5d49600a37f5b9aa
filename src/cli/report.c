#include "cli/report.h"

#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "output/summary.h"

static bool names_user_addresses(const struct planning *planning)
{
	const struct plan_aggregation *aggregation = planning->plan.aggregation;

	if (planning->plan.has_user_stack)
		return true;
	vector_for_each(site, &planning->plan.sites) {
		if (!site_is_user(&planning->plan, site))
			continue;
		if (aggregation ? aggregation->by_caller
				: site->kind == SITE_RETURN || site->kind == SITE_WATCH)
			return true;
		vector_for_each(value, &site->values)
			if (format_shows_symbol(&value->format))
				return true;
	}
	return false;
}

static void watch_processes(struct symbolizer *symbolizer, const struct trace_scope *scope)
{
	bool everyone =
		scope->system_wide || (!scope->command && !scope->pid_count && !scope->tid_count);
	CLEANUP_ARENA struct arena arena = {0};
	VECTOR(pid_t) pids = {0};

	for (size_t i = 0; i < scope->pid_count; i++)
		vector_push(&arena, &pids, scope->pids[i]);
	for (size_t i = 0; i < scope->tid_count; i++)
		vector_push(&arena, &pids, scope->tids[i]);
	symbolizer_watch_processes(symbolizer, pids.items, pids.count, everyone);
}

static bool may_be_user_text(const struct capture *capture)
{
	return capture->kind == CAPTURE_STRING && capture->space != SPACE_KERNEL;
}

static bool *find_early_readers(const struct plan *plan)
{
	bool *readers = xcalloc(plan_site_room(plan), sizeof(*readers));

	vector_for_each(site, &plan->sites)
		if (site->kind != SITE_RETURN && site->kind != SITE_WATCH &&
		    site->kind != SITE_TRACEPOINT)
			vector_for_each(capture, &site->captures)
				readers[site - plan->sites.items] |= may_be_user_text(capture);
	return readers;
}

static bool unwind(void *context, struct hit *hit)
{
	struct report *report = context;
	const struct trace_options *options = &report->planning->trace;
	struct call_stack *stack = &hit->user_stack;

	if (!stack->count)
		return false;
	symbolizer_unwind(report->symbolizer,
			  &(struct stack_sample){.pid = hit->pid,
						 .time_ns = hit->time_ns,
						 .copy = hit->stack_copy.bytes,
						 .size = hit->stack_copy.length,
						 .walked = stack->frames,
						 .walked_count = stack->count,
						 .is_walk_cut = stack->status == DATUM_CUT,
						 .starts_at_return = stack->starts_at_return,
						 .starts_frameless = stack->starts_frameless},
			  &report->unwound);
	for (size_t i = 1; i < report->unwound.count; i++)
		report->unwound.frames[i] |=
			report->unwound.is_interrupted[i] ? FRAME_IS_INTERRUPTED : 0;
	if (report->unwound.lacks_copy &&
	    (report->aggregation || report->planning->plan.lists_unmatched) &&
	    !report->has_lacked_copy && (!options->has_stack_size || options->stack_size)) {
		report->has_lacked_copy = true;
		log_warning("some user stacks found the buffer full, and count under their first "
			    "frames alone: try a larger --buffer, a smaller --stack-size, a filter "
			    "or --sample");
	}
	stack->frames = report->unwound.frames;
	stack->count = (uint32_t)report->unwound.count;
	stack->cut_reason = report->unwound.cut_reason;
	stack->status = stack->cut_reason ? DATUM_CUT : DATUM_OK;
	return report->unwound.confirms_walk;
}

static void take_row(void *report, const struct aggregation_row *row)
{
	aggregation_printer_add(((struct report *)report)->aggregation, row);
}

void report_init(struct report *report, const struct options *options, struct planning *planning,
		 struct tracer *tracer, const struct destination *destination)
{
	const struct plan *plan = &planning->plan;

	*report = (struct report){
		.planning = planning,
		.tracer = tracer,
		.style = destination_style(options),
		.has_intervals = options->interval_ns != 0,
		.watches_processes = names_user_addresses(planning),
		.symbolizer = symbolizer_for_options(planning->kernel, options),
		.may_fault_early = find_early_readers(plan),
	};
	report->style.kernel_stack |= plan->has_kernel_stack && !plan->aggregation;
	report->style.user_stack |= plan->has_user_stack && !plan->aggregation;
	report->style.redraws =
		options->style.top && isatty(destination->fd) && !same_text(getenv("TERM"), "dumb");
	sink_init(&report->sink, destination->fd, destination->name, plan->events.count);
	symbolizer_set_kernel_namer(report->symbolizer, tracer_name_address, tracer);
	tracer_set_stack_client(tracer, &(struct stack_client){unwind, take_row, report});
	if (report->watches_processes)
		watch_processes(report->symbolizer, &planning->trace.scope);
	if (view_has_callees(plan->view) ||
	    (plan->view == CALLS_STEP && report->style.format != OUTPUT_TRACE_EVENT))
		report->calls = call_report_create(planning, options, tracer,
						   &(struct call_output){plan, &report->style,
									 report->symbolizer,
									 &report->sink});
	else if (plan->aggregation)
		report->aggregation = aggregation_printer_create(plan, &report->style,
								 report->symbolizer, &report->sink);
	else
		report->events = event_printer_create(plan, &report->style, report->symbolizer,
						      &report->sink);
	if (report->style.format == OUTPUT_TRACE_EVENT)
		sink_end_opening(&report->sink, TRACE_FILE_CLOSING);
}

void report_deinit(struct report *report)
{
	call_report_destroy(report->calls);
	event_printer_destroy(report->events);
	aggregation_printer_destroy(report->aggregation);
	if (report->symbolizer)
		symbolizer_destroy(report->symbolizer);
	sink_deinit(&report->sink);
	free(report->may_fault_early);
}

static void look_for_fault(struct report *report, const struct hit *hit)
{
	const struct plan_site *site = &report->planning->plan.sites.items[hit->site];

	for (size_t i = 0; i < site->captures.count; i++)
		if (hit->data[i].status == DATUM_FAULT &&
		    may_be_user_text(&site->captures.items[i]))
			report->early_fault = site;
}

/* Under a root whose calls are not shown themselves. */
static void take_inside_root(struct report *report, const struct hit *hit)
{
	const struct plan *plan = &report->planning->plan;
	const struct plan_site *site = &plan->sites.items[hit->site];
	const bool is_end = hit->part == PART_END;

	if (report->aggregation) {
		if (site->role == ROLE_INNER)
			aggregation_printer_add_hit(report->aggregation, hit);
		return;
	}
	if (is_end && hit->overflow)
		event_printer_mark_overflow(report->events, hit);
	if (site->role == ROLE_INNER || (is_end && site->is_shown) ||
	    (plan->view == CALLS_STEP && hit->part != PART_ENTRY))
		event_printer_print(report->events, hit);
}

static bool take_hit(void *context, const struct hit *hit)
{
	struct report *report = context;

	if (report->sink.failure || report->drops_the_rest)
		return false;
	if (report->calls) {
		call_report_add(report->calls, hit);
		return true;
	}
	if (report->may_fault_early[hit->site])
		look_for_fault(report, hit);
	if (report->planning->plan.view)
		take_inside_root(report, hit);
	else
		event_printer_print(report->events, hit);
	return true;
}

void report_hits(struct report *report)
{
	symbolizer_poll(report->symbolizer);
	tracer_drain(report->tracer, take_hit, report);
	sink_flush(&report->sink);
}

static bool take_unmatched(void *context, const struct hit *hit)
{
	struct report *report = context;

	if (!report->aggregation)
		return take_hit(report, hit);
	aggregation_printer_add_hit(report->aggregation, hit);
	return true;
}

struct error *report_totals(struct report *report, bool is_last)
{
	const uint64_t time_ns = report->has_intervals ? clock_now_ns() : 0;
	struct error *error = tracer_read_aggregation(report->tracer, take_row, report);

	if (report->events && time_ns && report->style.format == OUTPUT_TEXT)
		add_interval_heading(&report->sink.buffer, &report->wall_clock, time_ns);
	if (report->planning->plan.lists_unmatched)
		tracer_list_unmatched(report->tracer, take_unmatched, report);
	if (report->aggregation)
		aggregation_printer_print(report->aggregation, time_ns, is_last);
	sink_flush(&report->sink);
	return error;
}

/* An event that was taken but never written is lost like any other. */
static void count_hits(struct report *report, struct event_counts *counts)
{
	tracer_counts(report->tracer, counts);
	for (size_t i = 0; i < report->planning->plan.events.count; i++) {
		counts[i].recorded -= report->sink.unwritten[i];
		counts[i].dropped += report->sink.unwritten[i];
	}
}

static void print_summary(struct report *report)
{
	const struct plan *plan = &report->planning->plan;
	CLEANUP_FREE struct event_counts *counts = xcalloc(plan->events.count, sizeof(*counts));
	CLEANUP_TEXT struct text text = {0};

	count_hits(report, counts);
	if (report->style.format == OUTPUT_JSON) {
		add_json_summary(&report->sink.buffer, plan, counts);
		sink_flush(&report->sink);
	}
	if (report->sink.failure == ETIMEDOUT) {
		log_silence_if_stalled(0);
		log_warning("gave up on the reader of %s, which takes no more", report->sink.name);
	} else if (report->drops_the_rest && summary_has_loss(plan, counts)) {
		log_warning("the reader of %s is slow, so the events that were still waiting count "
			    "as dropped",
			    report->sink.name);
	}
	if (report->style.format == OUTPUT_JSON && !report->sink.failure)
		return;
	if (log_enabled(LOG_NORMAL) || summary_has_loss(plan, counts))
		add_text_summary(&text, plan, counts);
	log_write(&text);
}

struct error *report_finish(struct report *report)
{
	report_hits(report);

	struct error *error = report_totals(report, true);

	if (report->events)
		event_printer_finish(report->events);
	if (report->calls)
		call_report_finish(report->calls);
	sink_flush(&report->sink);
	print_summary(report);
	if (report->early_fault)
		log_note("a string of %s could not be read. If it is in user memory, its page may "
			 "not "
			 "have been present yet: read it at %s%%return, when it has been used",
			 report->planning->plan.events.items[report->early_fault->event].name,
			 report->early_fault->place.symbol);
	return error_first(error, output_error(report->sink.failure, report->sink.name));
}
