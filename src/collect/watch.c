#include "collect/watch.h"

#include <bpf/bpf.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

void watch_start(struct watch *watch)
{
	const struct plan *plan = watch->statistics->plan;
	struct arena *arena = &watch->statistics->arena;

	watch->checked_ns = clock_now_ns();
	watch->kprobes_switch = debugfs_file(arena, KPROBES_SWITCH);
	watch->costs_ns = arena_alloc(arena, plan->events.count, sizeof(*watch->costs_ns));
}

static void check_switches(const struct watch *watch)
{
	const struct statistics *statistics = watch->statistics;
	const struct plan *plan = statistics->plan;
	bool lacks_ftrace = kernel_ftrace_is_off();
	bool lacks_kprobes = kernel_kprobes_are_off(watch->kprobes_switch);
	const char *cause = NULL;

	for (size_t i = 0; (lacks_ftrace || lacks_kprobes) && i < plan->sites.count; i++) {
		const struct plan_site *site = &plan->sites.items[i];
		const struct site_state *state = &statistics->probes->sites[i];
		bool *was_silenced = &statistics->events[site->event].was_silenced;

		if (*was_silenced || state->status != SITE_LIVE || site_is_user(plan, site))
			continue;
		if (lacks_ftrace && (site_starts_function(site) || site->frame))
			cause = "kernel.ftrace_enabled has become 0";
		else if (lacks_kprobes && state->type->feature == FEATURE_KPROBE_PMU)
			cause = "kprobes have been switched off in debugfs";
		else
			continue;
		*was_silenced = true;
	}
	if (cause)
		log_warning("%s, so an unknown number of hits is missed", cause);
}

static void describe_full_table(const struct maps *maps, struct text *line)
{
	const __u32 *is_full = maps->control->is_full;

	if (is_full[FULL_PREFIXES])
		text_printf(
			line,
			"with no room for the text of long keys, which share %zu KiB: shorten them "
			"with --string-max",
			maps->room[FULL_PREFIXES] * maps->settings.chunk_size >> 10);
	else if (is_full[FULL_TOTALS] || !maps->settings.measures[0])
		text_printf(line, "with no room among %zu keys: count by less",
			    maps->room[is_full[FULL_TOTALS] ? FULL_TOTALS : FULL_COUNTS]);
	else
		text_printf(line, "with no room among the %zu buckets of all keys: count by less",
			    maps->room[FULL_COUNTS]);
	text_add(line, ", or use --interval");
}

static void describe_drops(const struct watch *watch, uint64_t count, bool were_crowded,
			   struct text *line)
{
	text_printf(line, "dropped %" PRIu64 " hit%s ", count, plural(count));
	if (were_crowded)
		text_add(line, "while too many others were asleep or preempted in a probe: narrow "
			       "the scope, or read less of user memory");
	else if (watch->statistics->plan->holds_events)
		text_add(line, "with no room to hold them until their call returns: try a larger "
			       "--buffer, or a filter");
	else if (watch->statistics->plan->aggregation)
		describe_full_table(watch->statistics->maps, line);
	else
		text_add(line, "with the buffer full: try a larger --buffer, a filter, --rate or "
			       "--count-by");
}

static void describe_misses(const struct watch *watch, uint64_t count, bool are_returns,
			    struct text *line)
{
	if (line->length)
		text_add(line, "; ");
	text_printf(line, "the kernel missed %" PRIu64 " call%s ", count, plural(count));
	if (watch->statistics->graph_misses)
		text_add(line, "nested deeper than its shadow stack holds, or made inside another "
			       "probe: trace fewer functions");
	else if (are_returns)
		text_printf(line, "for want of return slots, or inside another probe: %s",
			    watch->statistics->traits->has_graph_probes
				    ? "--attach multi needs no slots"
			    : watch->statistics->traits->can_call_fentry
				    ? "--attach fentry needs no slots"
				    : "--attach exits needs no slots");
	else if (watch->statistics->shared_misses)
		text_add(line,
			 "of functions that share a probe, for want of return slots or inside "
			 "another probe: trace fewer functions");
	else
		text_add(line, "made while their CPU was in another probe: try fewer functions or "
			       "another --attach");
}

static void report_loss(struct watch *watch)
{
	const struct statistics *statistics = watch->statistics;
	uint64_t dropped = 0, crowded = 0, missed = statistics->shared_misses, missed_returns = 0;
	CLEANUP_TEXT struct text line = {0};

	for (size_t i = 0; i < statistics->plan->events.count; i++) {
		/* Only the call that is shown tells whether a callee that found no room matters. */
		dropped += statistics->events[i].role == ROLE_CALLEE
				   ? statistics->events[i].counters.crowded
				   : statistics->events[i].counters.dropped;
		crowded += statistics->events[i].counters.crowded;
		missed += statistics->events[i].missed;
		missed_returns += statistics->events[i].missed_returns;
	}
	if (dropped > watch->dropped)
		describe_drops(watch, dropped - watch->dropped, crowded > watch->crowded, &line);
	if (missed > watch->missed)
		describe_misses(watch, missed - watch->missed,
				missed_returns > watch->missed_returns, &line);
	if (line.length)
		log_warning("%s", text_string(&line));
	watch->dropped = dropped;
	watch->crowded = crowded;
	watch->missed = LARGER(missed, watch->missed);
	watch->missed_returns = missed_returns;
}

static void report_lost_starts(struct watch *watch)
{
	const struct statistics *statistics = watch->statistics;
	uint64_t count = 0;

	for (size_t i = 0; i < statistics->plan->events.count; i++)
		count += statistics->events[i].counters.no_room;

	const uint64_t fresh = count - watch->no_room;

	if (fresh && statistics->maps->control->is_full[FULL_STARTS])
		log_warning("%" PRIu64 " start%s found no room among %zu open ones: raise "
			    "--max-starts, or filter them",
			    fresh, plural(fresh), statistics->maps->room[FULL_STARTS]);
	else if (fresh)
		log_warning("%" PRIu64 " start%s came faster than the kernel gave memory: a larger "
			    "--max-starts takes more of it beforehand",
			    fresh, plural(fresh));
	watch->no_room = count;
}

static void report_missed_ends(const struct statistics *statistics)
{
	const struct plan *plan = statistics->plan;
	CLEANUP_FREE bool *is_end = xcalloc(plan->events.count, sizeof(*is_end));
	uint64_t count = 0;

	vector_for_each(site, &plan->sites)
		is_end[site->event] |= site_is_end(site);
	for (size_t i = 0; i < plan->events.count; i++)
		count += is_end[i] ? statistics->events[i].missed +
					     statistics->events[i].counters.crowded
				   : 0;
	if (count && plan->lists_unmatched)
		log_warning(
			"%" PRIu64
			" end%s not seen, so up to as many of the listed starts have in fact ended",
			count, count == 1 ? " was" : "s were");
}

static void report_overrun(struct watch *watch)
{
	if (watch->has_reported_overrun || !watch->statistics->maps->control->has_overrun)
		return;
	log_warning("a task has had more probed calls open than the kernel's shadow stack holds, "
		    "about 60, and the deeper ones were missed; how many is unknown");
	watch->has_reported_overrun = true;
}

static void report_unopened_roots(struct watch *watch)
{
	if (watch->has_reported_roots || !watch->statistics->maps->control->unopened_roots)
		return;
	log_warning(
		"some calls of the root are not traced, and count as dropped: more than %d were "
		"open, or they began in an interrupt of another",
		MAX_OPEN_ROOTS);
	watch->has_reported_roots = true;
}

static void report_races(const struct statistics *statistics)
{
	const struct plan *plan = statistics->plan;

	vector_for_each(site, &plan->sites) {
		if (site->kind == SITE_WATCH &&
		    statistics->maps->control->watched[site_watch_index(plan, site)].raced_from_ns)
			log_warning("writers of %s raced, so $old and $new are unsure: events are "
				    "marked, but filters and totals took the values as read",
				    site->place.symbol);
	}
}

static void report_cold_texts(const struct statistics *statistics)
{
	const uint64_t count = statistics->maps->control->cold_texts;
	bool has_filter = false;

	vector_for_each(site, &statistics->plan->sites)
		has_filter |= site->filter != NULL;
	if (count && has_filter)
		log_warning(
			"%" PRIu64 " text%s %s lay on pages that were not in memory, and "
			"a filter takes such text as no match: at %%return the call has read it in",
			count, plural(count),
			plan_has_uprobes(statistics->plan) ? "of calls" : "of system calls");
}

static void report_unrecalled(const struct statistics *statistics)
{
	for (size_t i = 0; i < statistics->plan->events.count; i++) {
		uint64_t count = statistics->events[i].counters.unrecalled;

		if (count)
			log_note("%s: %" PRIu64
				 " hit%s came from calls whose entry was not seen, so "
				 "values from there were unavailable",
				 statistics->plan->events.items[i].name, count, plural(count));
	}
}

/* A jump that is under way counts as astray too, so this is told only at the end. */
static void report_lost_exits(const struct statistics *statistics)
{
	for (size_t i = 0; i < statistics->plan->events.count; i++) {
		const struct event_statistics *event = &statistics->events[i];
		const char *name = statistics->plan->events.items[i].name;

		if ((int64_t)event->counters.astray > 0)
			log_warning("%s: %" PRIu64
				    " tail call%s gave no event: the loader had bound another file "
				    "than the expected one, or the thread ended on the way",
				    name, (uint64_t)event->counters.astray,
				    plural(event->counters.astray));
		if (event->may_lack_exits)
			log_warning("%s: more than %" PRIu32 " calls were open at once, so an "
				    "unknown number of returns was missed",
				    name, statistics->maps->settings.entry_room);
	}
}

/* A link that it shares with other events stays, and its hits then end at once. */
static void detach_event(struct watch *watch, uint32_t event)
{
	const struct statistics *statistics = watch->statistics;
	const struct limits muted = {.is_muted = true};

	bpf_map_update_elem(statistics->maps->fds[MAP_LIMITS], &event, &muted, BPF_ANY);
	for (uint32_t site = 0; site < statistics->plan->sites.count; site++) {
		if (statistics->plan->sites.items[site].event == event)
			probes_retire(statistics->probes, site);
	}
	watch->costs_ns[event] = UINT64_MAX;
}

static void check_overhead(struct watch *watch, uint64_t elapsed_ns)
{
	const struct statistics *statistics = watch->statistics;
	size_t count = statistics->plan->events.count;
	CLEANUP_FREE double *percents = xcalloc(count, sizeof(*percents));
	double total = 0;

	for (size_t i = 0; i < count; i++) {
		if (statistics->events[i].cost_ns <= watch->costs_ns[i])
			continue;
		percents[i] = 100.0 * (double)(statistics->events[i].cost_ns - watch->costs_ns[i]) /
			      (double)elapsed_ns;
		watch->costs_ns[i] = statistics->events[i].cost_ns;
		total += percents[i];
	}
	while (total > watch->options->max_overhead) {
		uint32_t costliest = 0;

		for (uint32_t i = 0; i < count; i++) {
			if (percents[i] > percents[costliest])
				costliest = i;
		}
		if (percents[costliest] == 0)
			break;
		if (statistics->events[costliest].role != ROLE_INNER) {
			log_warning("probes took %.2f%% of a CPU, more than --max-overhead %g; "
				    "stopped, "
				    "since the calls cannot be shown without them",
				    total, watch->options->max_overhead);
			watch->has_lost_root = true;
			break;
		}
		log_warning(
			"probes took %.2f%% of a CPU, more than --max-overhead %g; detached the "
			"costliest, %s (%.2f%%)",
			total, watch->options->max_overhead,
			statistics->plan->events.items[costliest].name, percents[costliest]);
		detach_event(watch, costliest);
		total -= percents[costliest];
		percents[costliest] = 0;
	}
}

void watch_check(struct watch *watch, bool has_stopped)
{
	uint64_t now = clock_now_ns();

	check_switches(watch);
	report_overrun(watch);
	report_lost_starts(watch);
	report_unopened_roots(watch);
	/* The summary that follows has the rest, unless it cannot say whose they were. */
	if (!has_stopped || !(watch->dropped || watch->missed) || watch->statistics->shared_misses)
		report_loss(watch);
	if (has_stopped) {
		report_races(watch->statistics);
		report_cold_texts(watch->statistics);
		report_missed_ends(watch->statistics);
		report_unrecalled(watch->statistics);
		report_lost_exits(watch->statistics);
	} else if (watch->options->max_overhead > 0) {
		check_overhead(watch, now - watch->checked_ns);
	}
	watch->checked_ns = now;
}
