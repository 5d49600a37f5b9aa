#include "collect/statistics.h"

#include "attach/watchpoint.h"
#include "base/clock.h"

enum {
	/* The kernel gives a return probe twice as many slots as CPUs, and at least this many. */
	FEWEST_RETURN_SLOTS = 10,
	SKIP_READINGS = 8,
	SKIP_PAUSE_MICROSECONDS = 500,
};

void statistics_init(struct statistics *statistics)
{
	statistics->events = arena_alloc(&statistics->arena, statistics->plan->events.count,
					 sizeof(*statistics->events));
	statistics->baselines = arena_alloc(&statistics->arena, plan_site_room(statistics->plan),
					    sizeof(*statistics->baselines));
}

void statistics_deinit(struct statistics *statistics)
{
	arena_deinit(&statistics->arena);
}

/* `sign` is 1 to add and -1 to subtract. */
static void add_counters(struct counters *sum, const struct counters *part, uint64_t sign)
{
	sum->filtered += sign * part->filtered;
	sum->limited += sign * part->limited;
	sum->passed += sign * part->passed;
	sum->dropped += sign * part->dropped;
	sum->crowded += sign * part->crowded;
	sum->unrecalled += sign * part->unrecalled;
	sum->calls += sign * part->calls;
	sum->unhooked += sign * part->unhooked;
	sum->runs += sign * part->runs;
	sum->replaced += sign * part->replaced;
	sum->no_room += sign * part->no_room;
	sum->no_start += sign * part->no_start;
	sum->no_key += sign * part->no_key;
	sum->unkept += sign * part->unkept;
	sum->nested += sign * part->nested;
	sum->astray += sign * part->astray;
	sum->spent_ns += sign * part->spent_ns;
}

/* Hits are being counted meanwhile, so each counter is as of its own moment. */
static struct counters read_site(const struct statistics *statistics, uint32_t site)
{
	const struct maps *maps = statistics->maps;
	struct counters sum = {0};

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (size_t row = 0; row <= maps->settings.row_mask; row++) {
		const struct counters *part =
			&maps->counters[row * maps->settings.site_count + site];
		uint64_t rejected = __atomic_load_n(&part->rejected, __ATOMIC_RELAXED);

		add_counters(&sum, part, 1);
		sum.filtered += rejected;
		sum.runs += rejected;
	}
	return sum;
}

static bool is_kprobe_of_same_site(const struct attachment *link, const struct attachment *other)
{
	return other->kprobe.address && other->sites.items[0] == link->sites.items[0] &&
	       other->type == link->type;
}

/* Runs are counted by site, so the first of a site's kprobes speaks for all of them. */
static bool is_first_kprobe(const struct statistics *statistics, const struct attachment *link)
{
	for (const struct attachment *other = statistics->probes->links.items; other < link;
	     other++) {
		if (is_kprobe_of_same_site(link, other))
			return false;
	}
	return true;
}

static bool count_firings(const struct statistics *statistics, const struct attachment *link,
			  uint64_t *total)
{
	vector_for_each(other, &statistics->probes->links) {
		uint64_t firings = other->last_firings;

		if (!is_kprobe_of_same_site(link, other))
			continue;
		if (other->fd >= 0 &&
		    !kprobe_firings(&statistics->probes->kernel_counts, &other->kprobe,
				    statistics->maps->cpu_count, &firings))
			return false;
		*total += firings;
	}
	return true;
}

/*
 * Before Linux 6.7 nothing counts a kprobe that fires while its CPU is in a BPF program or a map
 * operation. Its firings less our program's runs tell, but a busy probe moves on between the
 * readings, and a firing that is under way looks like a skip. So this reads until no more than
 * `expected` are left, or a few times.
 */
static struct skip_bounds read_skips(const struct statistics *statistics,
				     const struct attachment *link, int64_t expected)
{
	struct skip_bounds skips = {0, INT64_MAX,
				    link->kprobe.address && is_first_kprobe(statistics, link)};

	for (int i = 0; i < SKIP_READINGS && skips.is_known && skips.most > expected; i++) {
		uint64_t firings = 0;

		if (i)
			usleep(SKIP_PAUSE_MICROSECONDS);

		uint64_t before = read_site(statistics, link->sites.items[0]).runs;

		skips.is_known = count_firings(statistics, link, &firings);

		uint64_t after = read_site(statistics, link->sites.items[0]).runs;

		skips.most = SMALLER(skips.most, (int64_t)(firings - before));
		skips.least = SMALLER(LARGER(skips.least, (int64_t)(firings - after)), skips.most);
	}
	return skips;
}

/* A trap that comes while its CPU is in a BPF program or a map operation runs no program. */
static void count_missed_traps(struct statistics *statistics, uint32_t site)
{
	struct attachment *first = NULL;
	uint64_t total = 0;

	vector_for_each(link, &statistics->probes->links) {
		uint64_t traps = 0;

		if (link->sites.items[0] != site)
			continue;
		first = first ?: link;
		first->has_uncounted_loss |= !watchpoint_stop(link->fd, &traps);
		total += traps;
	}

	const uint64_t runs = read_site(statistics, site).runs;

	if (first)
		first->misses = total - SMALLER(total, runs);
}

void statistics_stop(struct statistics *statistics)
{
	for (uint32_t site = 0; site < statistics->plan->sites.count; site++) {
		if (statistics->plan->sites.items[site].kind == SITE_WATCH)
			count_missed_traps(statistics, site);
	}
	vector_for_each(link, &statistics->probes->links) {
		struct skip_bounds start = link->skips;
		struct skip_bounds end = read_skips(statistics, link, start.least);

		link->skips = (struct skip_bounds){end.least - start.most, end.most - start.least,
						   start.is_known && end.is_known};
	}
	statistics->has_stopped = true;
}

void statistics_start(struct statistics *statistics)
{
	statistics->has_stopped = false;
	memset(statistics->events, 0, statistics->plan->events.count * sizeof(*statistics->events));
	for (uint32_t site = 0; site < statistics->plan->sites.count; site++)
		statistics->baselines[site] = read_site(statistics, site);
	vector_for_each(link, &statistics->probes->links) {
		link->skips = read_skips(statistics, link, 0);
		attachment_read_misses(statistics->probes, link, true);
		link->misses_at_start = link->misses;
	}
	vector_for_each(program, &statistics->probes->programs) {
		attachment_read_misses(statistics->probes, program, false);
		program->misses_at_start = program->misses;
	}
}

static struct event_statistics *event_of(const struct statistics *statistics, uint32_t site)
{
	return &statistics->events[statistics->plan->sites.items[site].event];
}

static bool may_have_uncounted_loss(const struct statistics *statistics,
				    const struct attachment *link)
{
	const struct maps *maps = statistics->maps;

	if (link->type == &kprobe_multi_type && statistics->traits->has_graph_probes)
		return maps->control->has_overrun ||
		       !maps->settings.offsets.knows[OFFSETS_FOR_SHADOW_STACK];
	return link->has_uncounted_loss;
}

static void add_skips(struct statistics *statistics, const struct attachment *link)
{
	const struct skip_bounds *skips = &link->skips;
	struct event_statistics *event = event_of(statistics, link->sites.items[0]);

	if (!link->kprobe.address || !statistics->has_stopped ||
	    !is_first_kprobe(statistics, link) ||
	    statistics->probes->sites[link->sites.items[0]].type != link->type)
		return;
	if (skips->is_known && skips->least > 0)
		event->missed += (uint64_t)skips->least;
	event->has_doubt |= !skips->is_known || skips->most > 0;
}

/* The kernel counts by link and by program. If one serves several events, only 0 is sure. */
static void add_misses(struct statistics *statistics, struct attachment *attachment, bool is_link)
{
	uint32_t first = attachment->sites.items[0];
	bool is_shared = false;

	if (attachment->is_entry_probe)
		return;
	/* A site that has gone on to another type is no longer served by this. */
	if (statistics->probes->sites[first].type != attachment->type &&
	    attachment->sites.count == 1)
		return;

	bool is_known = attachment_read_misses(statistics->probes, attachment, is_link) ||
			statistics->probes->sites[first].counts_calls;
	uint64_t misses = attachment->misses - attachment->misses_at_start;

	is_known &= !may_have_uncounted_loss(statistics, attachment);
	vector_for_each(site, &attachment->sites)
		is_shared |= event_of(statistics, *site) != event_of(statistics, first);
	vector_for_each(site, &attachment->sites) {
		if (!is_known || (is_shared && misses))
			event_of(statistics, *site)->missed_is_known = false;
	}
	/* These are of interrupts that came in a probe, unless a call is marked as lacking some. */
	if (attachment->type == &kprobe_multi_type && view_has_callees(statistics->plan->view) &&
	    is_shared)
		return;
	if (attachment->type == &kprobe_multi_type && statistics->traits->has_graph_probes)
		statistics->graph_misses += misses;
	if (is_shared)
		statistics->shared_misses += misses;
	else
		event_of(statistics, first)->missed += misses;
	if (!is_shared && is_link && statistics->plan->sites.items[first].kind == SITE_RETURN &&
	    !type_takes_breakpoints(attachment->type, &statistics->plan->sites.items[first]))
		event_of(statistics, first)->missed_returns += misses;
}

/*
 * The entry probe sees at once that a call was not hooked, unless another return probe hooked it.
 * Then the entries still tell: no more calls than there are slots can be on their way to return.
 */
static uint64_t own_missed_returns(const struct statistics *statistics,
				   const struct counters *counters)
{
	uint64_t slots = LARGER(FEWEST_RETURN_SLOTS, 2 * statistics->maps->cpu_count);
	uint64_t explained = counters->filtered + counters->limited + counters->passed + slots +
			     statistics->maps->cpu_count;

	return LARGER(counters->unhooked,
		      counters->calls > explained ? counters->calls - explained : 0);
}

static bool has_shared_exit(const struct plan_site *site)
{
	vector_for_each(breakpoint, &site->breakpoints) {
		if (breakpoint->is_shared)
			return true;
	}
	return false;
}

static void add_site(struct statistics *statistics, uint32_t site)
{
	const struct site_state *state = &statistics->probes->sites[site];
	struct counters counters = read_site(statistics, site);
	struct event_statistics *event = event_of(statistics, site);

	add_counters(&counters, &statistics->baselines[site], UINT64_MAX);
	add_counters(&event->counters, &counters, 1);
	if (!site_delivers(statistics->plan, &statistics->plan->sites.items[site]))
		event->paired += counters.passed - counters.dropped - counters.unkept;
	event->missed += counters.nested;
	event->missed_is_known = true;
	event->role = statistics->plan->sites.items[site].role;
	if (!state->counted_type)
		return;
	event->cost_ns += counters.spent_ns +
			  (counters.filtered + counters.limited + counters.passed) *
				  (site_starts_function(&statistics->plan->sites.items[site])
					   ? state->counted_type->function_cost_ns
					   : state->counted_type->body_cost_ns);
	event->may_lack_exits |= statistics->maps->control->has_evicted &&
				 has_shared_exit(&statistics->plan->sites.items[site]);
	event->has_doubt |= event->may_lack_exits;
	if (state->counts_calls) {
		event->missed += own_missed_returns(statistics, &counters);
		event->missed_returns += own_missed_returns(statistics, &counters);
		event->has_doubt = true;
	}
}

void statistics_update(struct statistics *statistics)
{
	statistics->shared_misses = statistics->graph_misses = 0;
	for (size_t i = 0; i < statistics->plan->events.count; i++)
		statistics->events[i] = (struct event_statistics){
			.was_silenced = statistics->events[i].was_silenced,
			.recorded = statistics->events[i].recorded,
			.refused = statistics->events[i].refused,
			.past_limit = statistics->events[i].past_limit,
			.unfinished = statistics->events[i].unfinished};
	for (uint32_t site = 0; site < statistics->plan->sites.count; site++) {
		enum site_status status = statistics->probes->sites[site].status;

		if (status == SITE_LIVE || status == SITE_RETIRED || status == SITE_ABSENT ||
		    statistics->probes->sites[site].counted_type)
			add_site(statistics, site);
	}
	vector_for_each(link, &statistics->probes->links) {
		add_misses(statistics, link, true);
		add_skips(statistics, link);
	}
	vector_for_each(program, &statistics->probes->programs)
		add_misses(statistics, program, false);
}

static bool has_open_jumps(struct statistics *statistics)
{
	for (uint32_t site = 0; site < statistics->plan->sites.count; site++) {
		if (site_breaks_for(&statistics->plan->sites.items[site], BREAK_ARRIVAL) &&
		    (int64_t)(read_site(statistics, site).astray -
			      statistics->baselines[site].astray) > 0)
			return true;
	}
	return false;
}

void statistics_await_jumps(struct statistics *statistics)
{
	const useconds_t poll_microseconds = 10000;
	const uint64_t deadline = clock_now_ns() + NS_PER_SECOND;

	while (has_open_jumps(statistics) && clock_now_ns() < deadline)
		usleep(poll_microseconds);
}
