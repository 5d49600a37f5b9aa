/*
 * Sites are attached in batches: all that are to get one attach type. A site that the kernel
 * refuses moves to its next type and waits for that batch.
 *
 * Probes on one address run newest first. So returns are linked before entries, which then find the
 * stack as the caller left it.
 */
#include "attach/attach.h"

#include "attach/group.h"
#include "attach/refusals.h"
#include "base/log.h"

enum {
	/* Up to this many sites of a batch get a program each: faster, and with its own misses. */
	SEPARATE_PROGRAMS = 4,
	/* While a program is loaded it has a descriptor for each map. */
	SPARE_DESCRIPTORS = 28,
	NAMES_IN_NOTE = 5,
};

struct skipped {
	const char *cause;
	string_vector labels;
};

struct attacher {
	struct attach_context context;
	const struct plan *plan;
	struct probes *probes;
	struct arena arena;
	VECTOR(struct skipped) skipped;
};

struct batch {
	const struct attach_type *type;
	bool by_breakpoints;
	site_index_vector sites;
};

static const struct plan_site *site_at(const struct attacher *attacher, uint32_t index)
{
	return &attacher->plan->sites.items[index];
}

static bool has_given_up(const struct attacher *attacher)
{
	return attacher->context.linking.has_given_up;
}

struct error *attach_check(const struct router *router)
{
	const struct plan *plan = router->plan;
	bool has_any = false;

	vector_for_each(site, &plan->sites) {
		if (router_next(router, site, 0))
			has_any = true;
		else if (!site->from_glob)
			return router_refusal(router, site);
	}
	if (!plan->sites.count)
		return error_new("there is nothing to trace");
	return has_any ? NULL : router_refusal(router, plan->sites.items);
}

static void skip(struct attacher *attacher, uint32_t index, const char *cause)
{
	struct site_state *state = &attacher->probes->sites[index];
	struct arena *arena = &attacher->arena;
	struct skipped *alike = NULL;

	vector_for_each(skipped, &attacher->skipped) {
		if (equals(skipped->cause, cause))
			alike = skipped;
	}
	if (!alike)
		alike = vector_push(
			arena, &attacher->skipped,
			(struct skipped){.cause = arena_strdup(&attacher->probes->arena, cause)});
	state->status = SITE_SKIPPED;
	state->cause = alike->cause;
	vector_push(arena, &alike->labels,
		    site_label(arena, attacher->plan, site_at(attacher, index)));
}

static void report_skipped(struct attacher *attacher)
{
	vector_for_each(alike, &attacher->skipped) {
		size_t count = alike->labels.count;

		log_note("skipped %zu site%s (%s): %s", count, plural(count),
			 string_vector_join(&attacher->arena, &alike->labels, ", ",
					    log_enabled(LOG_VERBOSE) ? count : NAMES_IN_NOTE),
			 alike->cause);
	}
}

static void report_held_modules(struct attacher *attacher)
{
	string_vector names = {0};
	bool has_choice = true;

	for (uint32_t i = 0; i < attacher->plan->sites.count; i++) {
		const char *module = plan_module(attacher->plan, site_at(attacher, i)->image);
		const struct site_state *state = &attacher->probes->sites[i];

		if (!module || state->status != SITE_LIVE || !state->type->holds_module)
			continue;
		vector_push(&attacher->arena, &names, module);
		has_choice &= state->type != &tracepoint_type;
	}
	string_vector_sort_unique(&names);
	if (names.count)
		log_note("%s cannot be unloaded during this trace%s",
			 string_vector_join(&attacher->arena, &names, ", ", NAMES_IN_NOTE),
			 has_choice ? "; with --attach pmu it can" : "");
}

/* Moves a refused site to its next type. If it has none: skips it, or gives back `error`. */
static struct error *fall_back(struct attacher *attacher, uint32_t index, const char *cause,
			       struct error *error)
{
	const struct plan_site *site = site_at(attacher, index);
	struct site_state *state = &attacher->probes->sites[index];

	probes_retire(attacher->probes, index);
	state->failure = 0;
	state->tried |= type_set_of(state->type);
	state->type = router_next(attacher->context.router, site, state->tried);
	if (!state->type && !site->from_glob && !attacher->probes->has_started)
		return error;
	if (state->type)
		log_verbose("%s; trying %s", error->message,
			    attach_method_name(state->type->method));
	else
		skip(attacher, index, cause);
	error_destroy(error);
	return NULL;
}

static struct error *attach_together(struct attacher *attacher, const struct site_group *group)
{
	CLEANUP_ERROR struct error *shared = group_attach(&attacher->context, group);
	struct probes *probes = attacher->probes;

	if (has_given_up(attacher))
		return NULL;
	/* These come first, or a refused site would close the entry probes' link that they share.
	 */
	for (size_t i = 0; i < group->count && !shared; i++) {
		if (!probes->sites[group->sites[i]].failure) {
			probes->sites[group->sites[i]].status = SITE_LIVE;
			probes->sites[group->sites[i]].counted_type = group->type;
			probes->live_count++;
		}
	}
	for (size_t i = 0; i < group->count; i++) {
		const struct plan_site *site = site_at(attacher, group->sites[i]);
		int failure = probes->sites[group->sites[i]].failure;

		if (shared) {
			struct error *error =
				error_new("cannot attach %s: %s",
					  site_label(&attacher->arena, attacher->plan, site),
					  shared->message);

			text_add(&error->hints, text_string(&shared->hints));
			TRY(fall_back(attacher, group->sites[i], shared->message, error));
		} else if (failure) {
			attacher->context.linking.done -= attacher->context.linking.done != 0;
			TRY(fall_back(attacher, group->sites[i],
				      refusal_causes(site, group->type, failure),
				      refusal_error(attacher->plan, site, group->type, failure)));
		}
	}
	return NULL;
}

static struct error *attach_batch(struct attacher *attacher, const struct batch *batch)
{
	const bool lacks_cookies = attacher->context.maps->settings.lacks[EXTENSION_COOKIES];
	/* A link and its program, which can have a twin. */
	const size_t each = lacks_cookies && batch->type->is_user ? 3 : 2;
	size_t count = batch->sites.count, descriptors = 0;
	/* All of these must be there before any of their entry probes: see attach_entries_last().
	 */
	const bool saves_callers = attacher->context.maps->settings.has_caller_cell &&
				   batch->type == &kprobe_pmu_type && !batch->by_breakpoints &&
				   site_at(attacher, batch->sites.items[0])->kind == SITE_RETURN;
	bool are_separate =
		batch->type->has_own_programs || lacks_cookies || count <= SEPARATE_PROGRAMS;
	size_t step = are_separate && !saves_callers ? 1 : count;

	vector_for_each(index, &batch->sites) {
		const struct plan_site *site = site_at(attacher, *index);
		size_t links = batch->by_breakpoints                      ? site->breakpoints.count
			       : site->kind == SITE_RETURN || site->frame ? 2U + saves_callers
									  : 1;

		descriptors += are_separate ? each * links : batch->type->takes_many ? 0 : links;
		if (site->max_active && batch->type == &kprobe_pmu_type)
			log_note("the kprobe PMU takes no MAXACTIVE; the returns that find no slot "
				 "count as missed");
		if (batch->by_breakpoints)
			attacher->context.linking.total += links - 1;
	}
	TRY(probes_reserve_descriptors(descriptors + SPARE_DESCRIPTORS));
	for (size_t first = 0; first < count && !has_given_up(attacher); first += step)
		TRY(attach_together(
			attacher,
			&(struct site_group){batch->type, batch->sites.items + first, step}));
	return NULL;
}

static size_t count_arrivals(const struct plan_site *site)
{
	size_t count = 0;

	vector_for_each(breakpoint, &site->breakpoints)
		count += !site->is_inlined && breakpoint->role == BREAK_ARRIVAL;
	return count;
}

/*
 * Of calls that end at one instruction, the inner one should be seen to end first, so it is linked
 * last: a tail call's target after its caller, and an inlined copy after those that start before
 * it.
 */
static int compare_outer_first(const void *left, const void *right, void *context)
{
	const uint32_t *first = left, *second = right;
	const struct plan_site *a = site_at(context, *first), *b = site_at(context, *second);

	return COMPARE(a->is_inlined, b->is_inlined)            ?:
		       COMPARE(count_arrivals(b), count_arrivals(a)) ?:
		       (a->is_inlined ? COMPARE(a->place.anchor_offset, b->place.anchor_offset) : 0) ?:
		       COMPARE(*first, *second);
}

/* Then the few programs that a batch is split into do not each need all the routines. */
static int compare_alike_together(const void *left, const void *right, void *context)
{
	const uint32_t *first = left, *second = right;
	const struct plan_site *a = site_at(context, *first), *b = site_at(context, *second);

	return COMPARE(a->role, b->role) ?: COMPARE(a->captures.count, b->captures.count) ?: COMPARE((uintptr_t)a->captures.items, (uintptr_t)b->captures.items) ?: COMPARE(*first, *second);
}

/* The sites that wait for the same type as the first that waits; none when all are done. */
static struct batch next_batch(struct attacher *attacher, bool of_returns)
{
	struct batch batch = {0};

	for (uint32_t i = 0; i < attacher->plan->sites.count; i++) {
		const struct site_state *state = &attacher->probes->sites[i];

		if (state->status != SITE_WAITING ||
		    (site_at(attacher, i)->kind == SITE_RETURN) != of_returns)
			continue;
		bool by_breakpoints = type_takes_breakpoints(state->type, site_at(attacher, i));

		if (!batch.type)
			batch = (struct batch){.type = state->type,
					       .by_breakpoints = by_breakpoints};
		if (state->type == batch.type && by_breakpoints == batch.by_breakpoints)
			vector_push(&attacher->arena, &batch.sites, i);
	}
	if (!batch.by_breakpoints && view_has_callees(attacher->plan->view) && batch.sites.count)
		qsort_r(batch.sites.items, batch.sites.count, sizeof(*batch.sites.items),
			compare_alike_together, attacher);
	if (batch.by_breakpoints && of_returns)
		qsort_r(batch.sites.items, batch.sites.count, sizeof(*batch.sites.items),
			compare_outer_first, attacher);
	return batch;
}

static struct error *attach_waiting(struct attacher *attacher)
{
	const struct router *router = attacher->context.router;

	for (uint32_t i = 0; i < attacher->plan->sites.count; i++) {
		struct site_state *state = &attacher->probes->sites[i];

		if (state->status != SITE_WAITING)
			continue;
		attacher->context.linking.total++;
		state->type = router_next(router, site_at(attacher, i), 0);
		if (!state->type)
			skip(attacher, i, router_obstacle(router, site_at(attacher, i)));
	}
	while (!has_given_up(attacher)) {
		struct batch batch = next_batch(attacher, true);

		if (!batch.sites.count)
			batch = next_batch(attacher, false);
		if (!batch.sites.count) {
			report_skipped(attacher);
			report_held_modules(attacher);
			break;
		}
		TRY(attach_batch(attacher, &batch));
	}
	return NULL;
}

/* A glob may lose some of its sites, but not all. */
static struct error *check_each_spec(struct attacher *attacher)
{
	const struct plan *plan = attacher->plan;
	const struct site_state *states = attacher->probes->sites;
	bool *has_site = arena_alloc(&attacher->arena, plan->specs.count + 1, sizeof(*has_site));

	for (size_t i = 0; i < plan->sites.count; i++) {
		if (states[i].status != SITE_SKIPPED)
			has_site[plan->events.items[plan->sites.items[i].event].spec] = true;
	}
	for (size_t i = 0; i < plan->sites.count; i++) {
		uint32_t spec = plan->events.items[plan->sites.items[i].event].spec;

		if (!has_site[spec] && states[i].cause)
			return error_new("no site of '%s' can be attached: %s",
					 plan->specs.items[spec], states[i].cause);
	}
	return NULL;
}

struct error *attach_sites(const struct code_source *source, const struct router *router,
			   const struct maps *maps, struct progress *progress,
			   struct probes *probes)
{
	struct attacher attacher = {
		.context = {.source = source,
			    .router = router,
			    .maps = maps,
			    .linking = {.plan = source->plan,
					.addresses = source->addresses,
					.settings = &router->features->settings,
					.control = maps->control,
					.probes = probes,
					.progress = progress}},
		.plan = source->plan,
		.probes = probes,
	};
	struct error *error = attach_waiting(&attacher);

	if (!error && !has_given_up(&attacher) && !probes->has_started)
		error = check_each_spec(&attacher);
	arena_deinit(&attacher.arena);
	return error;
}
