/*
 * Sites are attached in batches: all that are to go one way, in the kernel or in user programs. A
 * site that the kernel refuses moves to its next way and waits for that batch.
 *
 * A companion is always linked before its site. Then no return is seen whose entry was not; and as
 * probes on one address run newest first, it runs after a return probe has hooked the call. For the
 * same reason returns are linked before entries, which then find the stack as the caller left it.
 */
#include "trace/attach.h"

#include "base/log.h"
#include "trace/hooks.h"
#include "trace/linker.h"

enum {
	/* Up to this many sites of a batch get a program each: faster, and with misses of its own.
	 */
	SEPARATE_PROGRAMS = 4,
	/* While a program is loaded it has a descriptor for each map. */
	SPARE_DESCRIPTORS = 24,
	NAMES_IN_NOTE = 5,
};

struct skipped {
	const char *cause;
	string_vector labels;
};

struct attacher {
	struct arena arena;
	const struct job_source *source;
	const struct router *router;
	const struct maps *maps;
	struct probes *probes;
	struct linker linker;
	unsigned *tried; /* for each site, the bits of its ways so far */
	VECTOR(struct skipped) skipped;
	const char **causes; /* for each site that is skipped */
	bool has_asked_of_links, links_count_misses;
};

struct batch {
	enum attach_kind kind;
	bool is_user;
	site_vector sites;
};

static const struct plan_site *site_at(const struct attacher *attacher, uint32_t index)
{
	return &attacher->source->plan->sites.items[index];
}

struct error *attach_check(const struct router *router)
{
	const struct plan *plan = router->plan;
	bool has_any = false;

	vector_for_each(site, &plan->sites) {
		if (router_next(router, site, 0) != ATTACH_AUTO)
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
	struct arena *arena = &attacher->arena;
	struct skipped *group = NULL;

	vector_for_each(skipped, &attacher->skipped) {
		if (equals(skipped->cause, cause))
			group = skipped;
	}
	if (!group)
		group = vector_push(arena, &attacher->skipped,
				    (struct skipped){.cause = arena_strdup(arena, cause)});
	attacher->causes[index] = group->cause;
	vector_push(arena, &group->labels,
		    site_label(arena, attacher->source->plan, site_at(attacher, index)));
}

static void report_skipped(struct attacher *attacher)
{
	vector_for_each(group, &attacher->skipped) {
		size_t count = group->labels.count;

		log_note("skipped %zu site%s (%s): %s", count, plural(count),
			 string_vector_join(&attacher->arena, &group->labels, ", ",
					    log_enabled(LOG_VERBOSE) ? count : NAMES_IN_NOTE),
			 group->cause);
	}
}

static void report_held_modules(struct attacher *attacher)
{
	const struct plan *plan = attacher->source->plan;
	string_vector names = {0};

	for (uint32_t i = 0; i < plan->sites.count; i++) {
		const struct plan_image *image = &plan->images.items[site_at(attacher, i)->image];
		const struct site_state *state = &attacher->probes->sites[i];

		if (state->is_live && state->kind != ATTACH_PMU && image->kind == IMAGE_MODULE)
			vector_push(&attacher->arena, &names, image->name);
	}
	string_vector_sort_unique(&names);
	if (names.count)
		log_note("%s cannot be unloaded during this trace; with --attach pmu it can",
			 string_vector_join(&attacher->arena, &names, ", ", NAMES_IN_NOTE));
}

/* Moves a refused site to its next way. If it has none: skips it, or gives back `error`. */
static struct error *fall_back(struct attacher *attacher, uint32_t index, const char *cause,
			       struct error *error)
{
	const struct plan_site *site = site_at(attacher, index);
	struct site_state *state = &attacher->probes->sites[index];

	probes_retire(attacher->probes, index);
	screened_deinit(&state->screened);
	attacher->linker.failures[index] = 0;
	attacher->tried[index] |= 1U << state->kind;
	state->kind = router_next(attacher->router, site, attacher->tried[index]);
	if (state->kind == ATTACH_AUTO && !site->from_glob)
		return error;
	if (state->kind == ATTACH_AUTO)
		skip(attacher, index, cause);
	else
		log_verbose("%s; trying %s", error->message, attach_kind_name(state->kind));
	error_destroy(error);
	return NULL;
}

static const struct probe_counts *kernel_counts(struct attacher *attacher)
{
	struct probe_counts *counts = &attacher->probes->kernel_counts;
	struct images *images = attacher->source->images;
	uint64_t cpu_offsets = 0;

	if (!counts->peeker) {
		error_destroy(images_kernel_address(images, "__per_cpu_offset", &cpu_offsets));
		probe_counts_init(counts, &images->peeker, kernel_btf(images->kernel), cpu_offsets);
	}
	return counts;
}

/* Whether the batch is of kprobes whose links will not say what they missed. */
static bool hides_misses(struct attacher *attacher, const struct batch *batch)
{
	if (batch->kind != ATTACH_PMU || batch->is_user)
		return false;
	if (!attacher->has_asked_of_links)
		attacher->links_count_misses = hook_links_count_misses();
	attacher->has_asked_of_links = true;
	return !attacher->links_count_misses;
}

/* Lets an fexit program tell whether its companion, the newest program, was skipped for a call. */
static struct error *guard_entry_values(struct attacher *attacher, struct load *load)
{
	const holder_vector *programs = &attacher->probes->programs;
	const struct probe_counts *counts = kernel_counts(attacher);

	load->entry_skips = program_skips_address(counts, programs->items[programs->count - 1].fd);
	load->cpu_offsets = counts->cpu_offsets;
	if (load->entry_skips)
		return NULL;
	return error_hint(
		error_new("this kernel preempts fentry programs, and hides the count that "
			  "tells a call's own entry values from another's"),
		"--attach pmu or multi needs no such count");
}

static struct error *load_and_link(struct attacher *attacher, const struct load *load)
{
	struct probes *probes = attacher->probes;
	struct holder program = {
		.kind = load->kind, .is_user = load->is_user, .is_companion = load->is_companion};

	if (!load->code->jobs.count)
		return NULL;
	TRY(load_program(attacher->maps, load, &program.fd,
			 &probes->sites[load->code->jobs.items[0].site].screened));
	linker_link(&attacher->linker, load, program.fd);
	vector_for_each(job, &load->code->jobs) {
		if (!attacher->linker.failures[job->site])
			vector_push(&probes->arena, &program.sites, job->site);
	}
	if (program.sites.count)
		vector_push(&probes->arena, &probes->programs, program);
	else
		close(program.fd);
	return NULL;
}

static bool can_sleep(const struct attacher *attacher, const struct batch *batch)
{
	return batch->is_user &&
	       features_get(attacher->router->features, FEATURE_SLEEPABLE_UPROBES)->availability ==
		       AVAILABILITY_YES;
}

/* An error is about all of the sites; what the kernel said of each is in the linker's failures. */
static struct error *link_sites(struct attacher *attacher, const struct batch *batch,
				const uint32_t *sites, size_t count)
{
	struct code code = {0}, companions = {0};
	const struct traits *traits = &attacher->router->traits;
	bool is_uncounted = hides_misses(attacher, batch);
	bool reads_counts = is_uncounted && probe_counts_know_kprobes(kernel_counts(attacher));
	struct load load = {.code = &companions,
			    .is_graph = batch->kind == ATTACH_MULTI && !batch->is_user &&
					traits->has_graph_probes,
			    .kind = batch->kind,
			    .is_user = batch->is_user,
			    .is_sleepable = can_sleep(attacher, batch),
			    .is_companion = true,
			    .kernel = attacher->source->images->kernel,
			    .function = site_at(attacher, sites[0])->place.symbol,
			    .argument_words = site_at(attacher, sites[0])->argument_words};
	struct error *error = NULL;

	for (size_t i = 0; !error && i < count; i++) {
		struct site_state *state = &attacher->probes->sites[sites[i]];

		state->counts_calls =
			is_uncounted && !reads_counts && site_at(attacher, sites[i])->is_return;
		error = job_compile(attacher->source, sites[i], batch->kind == ATTACH_FENTRY,
				    state->counts_calls, &code, &companions);
	}
	if (!error)
		error = load_and_link(attacher, &load);
	load.code = &code;
	load.is_companion = false;
	load.counts_runs = reads_counts;
	if (!error && batch->kind == ATTACH_FENTRY && traits->is_preemptible &&
	    companions.jobs.count && !attacher->linker.failures[sites[0]] &&
	    !attacher->linker.has_given_up)
		error = guard_entry_values(attacher, &load);
	if (!error)
		error = load_and_link(attacher, &load);
	arena_deinit(&code.arena);
	arena_deinit(&companions.arena);
	return error;
}

static struct error *attach_together(struct attacher *attacher, const struct batch *batch,
				     const uint32_t *sites, size_t count)
{
	const struct plan *plan = attacher->source->plan;
	CLEANUP_ERROR struct error *shared = link_sites(attacher, batch, sites, count);

	/* These come first, or a refused site would close the companions' link that they share. */
	for (size_t i = 0; i < count && !shared && !attacher->linker.has_given_up; i++) {
		struct site_state *state = &attacher->probes->sites[sites[i]];

		state->was_attached = state->is_live = !attacher->linker.failures[sites[i]];
		attacher->probes->live_count += state->is_live;
	}
	for (size_t i = 0; i < count && !attacher->linker.has_given_up; i++) {
		const struct plan_site *site = site_at(attacher, sites[i]);
		int failure = attacher->linker.failures[sites[i]];

		if (shared) {
			struct error *error = error_new("cannot attach %s: %s",
							site_label(&attacher->arena, plan, site),
							shared->message);

			text_add(&error->hints, text_string(&shared->hints));
			TRY(fall_back(attacher, sites[i], shared->message, error));
		} else if (failure) {
			attacher->linker.done -= attacher->linker.done != 0;
			TRY(fall_back(attacher, sites[i],
				      linker_causes(plan, site, batch->kind, failure),
				      linker_refusal(plan, site, batch->kind, failure)));
		}
	}
	return NULL;
}

static bool may_have_companion(const struct plan_site *site)
{
	return site->is_return || site->frame;
}

static struct error *attach_batch(struct attacher *attacher, const struct batch *batch)
{
	size_t count = batch->sites.count, descriptors = 0;
	bool are_separate = batch->kind == ATTACH_FENTRY || count <= SEPARATE_PROGRAMS;
	size_t step = are_separate ? 1 : count;

	vector_for_each(site, &batch->sites) {
		size_t jobs = may_have_companion(site_at(attacher, *site)) ? 2 : 1;

		descriptors += are_separate ? 2 * jobs : batch->kind == ATTACH_PMU ? jobs : 0;
		if (site_at(attacher, *site)->max_active && batch->kind == ATTACH_PMU)
			log_note("the kprobe PMU takes no MAXACTIVE; the returns that find no slot "
				 "count as missed");
	}
	TRY(probes_reserve_descriptors(descriptors + SPARE_DESCRIPTORS));
	for (size_t first = 0; first < count && !attacher->linker.has_given_up; first += step)
		TRY(attach_together(attacher, batch, batch->sites.items + first, step));
	return NULL;
}

/* The sites that wait for the same way as the first that waits; none when all are done. */
static struct batch next_batch(struct attacher *attacher, bool of_returns)
{
	const struct plan *plan = attacher->source->plan;
	struct batch batch = {0};

	for (uint32_t i = 0; i < plan->sites.count; i++) {
		const struct site_state *state = &attacher->probes->sites[i];
		bool is_user = site_is_user(plan, &plan->sites.items[i]);

		if (state->was_attached || state->kind == ATTACH_AUTO ||
		    plan->sites.items[i].is_return != of_returns)
			continue;
		if (!batch.sites.count)
			batch = (struct batch){.kind = state->kind, .is_user = is_user};
		if (state->kind == batch.kind && is_user == batch.is_user)
			vector_push(&attacher->arena, &batch.sites, i);
	}
	return batch;
}

static struct error *attach_all(struct attacher *attacher)
{
	for (uint32_t i = 0; i < attacher->source->plan->sites.count; i++) {
		const struct plan_site *site = site_at(attacher, i);

		attacher->probes->sites[i].kind = router_next(attacher->router, site, 0);
		if (attacher->probes->sites[i].kind == ATTACH_AUTO)
			skip(attacher, i, router_obstacle(attacher->router, site));
	}
	while (!attacher->linker.has_given_up) {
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
	const struct plan *plan = attacher->source->plan;
	bool *has_site = arena_alloc(&attacher->arena, plan->specs.count + 1, sizeof(*has_site));

	for (size_t i = 0; i < plan->sites.count; i++) {
		if (attacher->probes->sites[i].is_live)
			has_site[plan->events.items[plan->sites.items[i].event].spec] = true;
	}
	vector_for_each(site, &plan->sites) {
		uint32_t spec = plan->events.items[site->event].spec;

		if (!has_site[spec])
			return error_new("no site of '%s' can be attached: %s",
					 plan->specs.items[spec],
					 attacher->causes[site - plan->sites.items]);
	}
	return NULL;
}

struct error *attach_sites(const struct job_source *source, const struct router *router,
			   const struct maps *maps, struct progress *progress,
			   struct probes *probes)
{
	size_t count = source->plan->sites.count;
	struct attacher attacher = {
		.source = source,
		.router = router,
		.maps = maps,
		.probes = probes,
		.linker = {.source = source,
			   .settings = &router->features->settings,
			   .probes = probes,
			   .progress = progress,
			   .total = count},
	};

	attacher.tried = arena_alloc(&attacher.arena, count, sizeof(*attacher.tried));
	attacher.causes = arena_alloc(&attacher.arena, count, sizeof(*attacher.causes));
	attacher.linker.failures = arena_alloc(&attacher.arena, count, sizeof(int));

	struct error *error = attach_all(&attacher);

	if (!error && !attacher.linker.has_given_up)
		error = check_each_spec(&attacher);
	arena_deinit(&attacher.arena);
	return error;
}
