#include "trace/tally.h"

#include <bpf/bpf.h>

#include "trace/hooks.h"

enum {
	/* The kernel gives a return probe twice as many slots as CPUs, and at least this many. */
	FEWEST_RETURN_SLOTS = 10,
};

void tally_init(struct tally *tally)
{
	tally->events =
		arena_alloc(&tally->arena, tally->plan->events.count, sizeof(*tally->events));
	tally->baselines =
		arena_alloc(&tally->arena, tally->plan->sites.count, sizeof(*tally->baselines));
}

void tally_deinit(struct tally *tally)
{
	arena_deinit(&tally->arena);
}

/* `sign` is 1 to add and -1 to subtract. */
static void add_counters(struct counters *sum, const struct counters *part, uint64_t sign)
{
	sum->filtered += sign * part->filtered;
	sum->limited += sign * part->limited;
	sum->passed += sign * part->passed;
	sum->dropped += sign * part->dropped;
	sum->crowded += sign * part->crowded;
	sum->unpaired += sign * part->unpaired;
	sum->calls += sign * part->calls;
	sum->unhooked += sign * part->unhooked;
	sum->spent_ns += sign * part->spent_ns;
}

static struct counters read_site(const struct tally *tally, uint32_t site, struct counters *by_cpu)
{
	const struct maps *maps = tally->maps;
	struct counters sum = {.filtered = screened_total(&tally->probes->sites[site].screened)};

	if (bpf_map_lookup_elem(maps->fds[MAP_COUNTERS], &site, by_cpu) == 0) {
		for (size_t cpu = 0; cpu < maps->cpu_count; cpu++)
			add_counters(&sum, &by_cpu[cpu], 1);
	}
	return sum;
}

/* A link that has been closed keeps the count that it had. */
static bool read_misses(struct probes *probes, struct holder *holder, bool is_link)
{
	if (holder->is_user)
		return false;
	if (!is_link)
		return hook_program_misses(holder->fd, &holder->misses);
	if (holder->kind == ATTACH_FENTRY)
		return true;
	if (holder->fd >= 0)
		holder->counts_misses =
			hook_link_misses(holder->fd, &holder->misses) ||
			kretprobe_misses(&probes->kretprobes, &holder->kretprobe, &holder->misses);
	return holder->counts_misses;
}

void tally_start(struct tally *tally)
{
	CLEANUP_FREE struct counters *by_cpu = xcalloc(tally->maps->cpu_count, sizeof(*by_cpu));

	for (uint32_t site = 0; site < tally->plan->sites.count; site++)
		tally->baselines[site] = read_site(tally, site, by_cpu);
	vector_for_each(link, &tally->probes->links) {
		read_misses(tally->probes, link, true);
		link->misses_at_start = link->misses;
	}
	vector_for_each(program, &tally->probes->programs) {
		read_misses(tally->probes, program, false);
		program->misses_at_start = program->misses;
	}
}

static struct event_tally *event_of(const struct tally *tally, uint32_t site)
{
	return &tally->events[tally->plan->sites.items[site].event];
}

/* The kernel counts by link and by program. If one serves several events, only 0 is sure. */
static void add_misses(struct tally *tally, struct holder *holder, bool is_link)
{
	uint32_t first = holder->sites.items[0];
	bool is_shared = false;

	if (holder->is_companion)
		return;

	bool is_known = read_misses(tally->probes, holder, is_link) ||
			tally->probes->sites[first].counts_calls;
	uint64_t misses = holder->misses - holder->misses_at_start;

	vector_for_each(site, &holder->sites)
		is_shared |= event_of(tally, *site) != event_of(tally, first);
	vector_for_each(site, &holder->sites) {
		if (!is_known || (is_shared && misses))
			event_of(tally, *site)->missed_is_known = false;
	}
	if (is_shared)
		tally->shared_misses += misses;
	else
		event_of(tally, first)->missed += misses;
	if (!is_shared && is_link && tally->plan->sites.items[first].is_return)
		event_of(tally, first)->missed_returns += misses;
}

/*
 * The companion sees at once that a call was not hooked, unless another return probe hooked it.
 * Then the entries still tell: no more calls than there are slots can be on their way to return.
 */
static uint64_t own_missed_returns(const struct tally *tally, const struct counters *counters)
{
	uint64_t slots = LARGER(FEWEST_RETURN_SLOTS, 2 * tally->maps->cpu_count);
	uint64_t explained = counters->filtered + counters->limited + counters->passed + slots +
			     tally->maps->cpu_count;

	return LARGER(counters->unhooked,
		      counters->calls > explained ? counters->calls - explained : 0);
}

/* A program can time itself, but not the trap or the trampoline that leads to it. */
static uint64_t allowance_ns(const struct plan *plan, const struct plan_site *site,
			     enum attach_kind kind)
{
	if (site_is_user(plan, site))
		return 1000;
	if (kind == ATTACH_FENTRY)
		return 30;
	return site->is_entry ? 100 : 500;
}

static void add_site(struct tally *tally, uint32_t site, struct counters *by_cpu)
{
	const struct site_state *state = &tally->probes->sites[site];
	struct counters counters = read_site(tally, site, by_cpu);
	struct event_tally *event = event_of(tally, site);

	add_counters(&counters, &tally->baselines[site], UINT64_MAX);
	add_counters(&event->counters, &counters, 1);
	event->missed_is_known = true;
	event->cost_ns +=
		counters.spent_ns +
		(counters.filtered + counters.limited + counters.passed) *
			allowance_ns(tally->plan, &tally->plan->sites.items[site], state->kind);
	if (state->counts_calls) {
		event->missed += own_missed_returns(tally, &counters);
		event->missed_returns += own_missed_returns(tally, &counters);
	}
}

void tally_update(struct tally *tally)
{
	CLEANUP_FREE struct counters *by_cpu = xcalloc(tally->maps->cpu_count, sizeof(*by_cpu));

	tally->shared_misses = 0;
	for (size_t i = 0; i < tally->plan->events.count; i++)
		tally->events[i] = (struct event_tally){.recorded = tally->events[i].recorded};
	for (uint32_t site = 0; site < tally->plan->sites.count; site++) {
		if (tally->probes->sites[site].was_attached)
			add_site(tally, site, by_cpu);
	}
	vector_for_each(link, &tally->probes->links)
		add_misses(tally, link, true);
	vector_for_each(program, &tally->probes->programs)
		add_misses(tally, program, false);
}
