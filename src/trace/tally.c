#include "trace/tally.h"

#include <bpf/bpf.h>

#include "trace/hooks.h"

enum {
	/* The kernel gives a return probe twice as many slots as CPUs, and at least this many. */
	FEWEST_RETURN_SLOTS = 10,
	SKIP_READINGS = 8,
	SKIP_PAUSE_MICROSECONDS = 500,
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
	sum->runs += sign * part->runs;
	sum->spent_ns += sign * part->spent_ns;
}

static struct counters read_site(const struct tally *tally, uint32_t site, struct counters *by_cpu)
{
	const struct maps *maps = tally->maps;
	uint64_t screened = screened_total(&tally->probes->sites[site].screened);
	struct counters sum = {.filtered = screened, .runs = screened};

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
			kprobe_misses(&probes->kernel_counts, &holder->kprobe, &holder->misses);
	return holder->counts_misses;
}

/*
 * Before Linux 6.7 nothing counts a kprobe that fires while its CPU is in a BPF program or a map
 * operation. Its firings less our program's runs tell, but a busy probe moves on between the
 * readings, and a firing that is under way looks like a skip. So this reads until no more than
 * `expected` are left, or a few times.
 */
static struct skip_bounds read_skips(const struct tally *tally, const struct holder *link,
				     int64_t expected, struct counters *by_cpu)
{
	struct skip_bounds skips = {0, INT64_MAX, link->fd >= 0 && link->kprobe.address};

	for (int i = 0; i < SKIP_READINGS && skips.is_known && skips.most > expected; i++) {
		uint64_t firings = 0;

		if (i)
			usleep(SKIP_PAUSE_MICROSECONDS);

		uint64_t before = read_site(tally, link->sites.items[0], by_cpu).runs;

		skips.is_known = kprobe_firings(&tally->probes->kernel_counts, &link->kprobe,
						tally->maps->cpu_count, &firings);

		uint64_t after = read_site(tally, link->sites.items[0], by_cpu).runs;

		skips.most = SMALLER(skips.most, (int64_t)(firings - before));
		skips.least = SMALLER(LARGER(skips.least, (int64_t)(firings - after)), skips.most);
	}
	return skips;
}

void tally_stop(struct tally *tally)
{
	CLEANUP_FREE struct counters *by_cpu = xcalloc(tally->maps->cpu_count, sizeof(*by_cpu));

	for (size_t i = 0; i < tally->probes->links.count; i++) {
		struct skip_bounds start = tally->skips[i];
		struct skip_bounds end =
			read_skips(tally, &tally->probes->links.items[i], start.least, by_cpu);

		tally->skips[i] =
			(struct skip_bounds){end.least - start.most, end.most - start.least,
					     start.is_known && end.is_known};
	}
	tally->has_stopped = true;
}

void tally_start(struct tally *tally)
{
	CLEANUP_FREE struct counters *by_cpu = xcalloc(tally->maps->cpu_count, sizeof(*by_cpu));

	for (uint32_t site = 0; site < tally->plan->sites.count; site++)
		tally->baselines[site] = read_site(tally, site, by_cpu);
	tally->skips =
		arena_alloc(&tally->arena, tally->probes->links.count, sizeof(*tally->skips));
	vector_for_each(link, &tally->probes->links) {
		tally->skips[link - tally->probes->links.items] =
			read_skips(tally, link, 0, by_cpu);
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

static bool may_have_uncounted_loss(const struct tally *tally, const struct holder *link)
{
	const struct maps *maps = tally->maps;

	if (link->kind == ATTACH_MULTI && !link->is_user && tally->traits->has_graph_probes)
		return maps->control->has_overrun || !maps->settings.graph.is_known;
	return link->has_uncounted_loss;
}

static void add_skips(struct tally *tally, const struct holder *link)
{
	const struct skip_bounds *skips = &tally->skips[link - tally->probes->links.items];
	struct event_tally *event = event_of(tally, link->sites.items[0]);

	if (!link->kprobe.address || !tally->has_stopped)
		return;
	if (skips->is_known && skips->least > 0)
		event->missed += (uint64_t)skips->least;
	event->has_doubt |= !skips->is_known || skips->most > 0;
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

	is_known &= !may_have_uncounted_loss(tally, holder);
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
		event->has_doubt = true;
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
	vector_for_each(link, &tally->probes->links) {
		add_misses(tally, link, true);
		add_skips(tally, link);
	}
	vector_for_each(program, &tally->probes->programs)
		add_misses(tally, program, false);
}
