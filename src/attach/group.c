/*
 * An entry probe is linked with its site, or before. Then no return is seen whose entry was not;
 * and as probes on one address run newest first, it runs after a return probe has hooked the call.
 */
#include "attach/group.h"

#include "base/log.h"
#include "codegen/dispatch.h"
#include "kernel/bpf_links.h"

/* The programs of a group's sites, or of their entry probes. */
struct stage {
	struct load load;
	struct code_options options;
	const enum breakpoint_role
		*roles; /* up to BREAK_ROLES; NULL for sites with no breakpoints */
};

static const struct plan_site *site_at(const struct attach_context *context, uint32_t index)
{
	return &context->source->plan->sites.items[index];
}

static const struct probe_counts *kernel_counts(struct attach_context *context)
{
	struct probe_counts *counts = &context->linking.probes->kernel_counts;
	struct kernel_addresses *addresses = context->source->addresses;
	uint64_t cpu_offsets = 0;

	if (!counts->memory) {
		error_destroy(kernel_address(addresses, NULL, "__per_cpu_offset", &cpu_offsets));
		probe_counts_init(counts, &addresses->memory, kernel_btf(addresses->kernel),
				  cpu_offsets);
	}
	return counts;
}

/* Whether the sites are kprobes whose links will not say what they missed. */
static bool hides_misses(struct attach_context *context, const struct attach_type *type)
{
	if (type->feature != FEATURE_KPROBE_PMU)
		return false;
	if (!context->has_asked_of_links)
		context->links_report_misses = links_report_misses();
	context->has_asked_of_links = true;
	return !context->links_report_misses;
}

/* Lets an fexit program tell whether its entry probe, the newest program, was skipped for a call.
 */
static struct error *guard_entry_values(struct attach_context *context, struct settings *settings)
{
	const attachment_vector *programs = &context->linking.probes->programs;
	const struct probe_counts *counts = kernel_counts(context);

	settings->entry_skips =
		program_skips_address(counts, programs->items[programs->count - 1].fd);
	settings->cpu_offsets = counts->cpu_offsets;
	if (settings->entry_skips)
		return NULL;
	return error_hint(
		error_new("this kernel preempts fentry programs, and hides the count that "
			  "tells a call's own entry values from another's"),
		"--attach pmu or multi needs no such count");
}

static bool first_sites_fit(const struct load *load, size_t count)
{
	return dispatch_fits(load->sites, count) &&
	       (!load->entry_sites || dispatch_fits(load->entry_sites, count));
}

/* One site always fits. */
static size_t most_that_fit(const struct load *load)
{
	size_t fitting = 1, too_many = load->site_count;

	if (load->settings.lacks[EXTENSION_COOKIES])
		return 1;
	if (first_sites_fit(load, load->site_count))
		return load->site_count;
	while (too_many - fitting > 1) {
		const size_t middle = SMALLER(fitting + (too_many - fitting) / 2, 4 * fitting);

		*(first_sites_fit(load, middle) ? &fitting : &too_many) = middle;
	}
	return fitting;
}

static void discard_programs(struct attach_context *context, size_t kept)
{
	for (; context->unlinked.count > kept; context->unlinked.count--) {
		struct loaded_program *last =
			&context->unlinked.items[context->unlinked.count - 1].program;

		close(last->fd);
		cleanup_close(&last->wide_fd);
		free(last->cookies);
	}
}

/* With no cookies, only its settings tell a program that its uprobe is one for every process. */
static struct error *load_with_twin(const struct attach_context *context, struct load load,
				    struct loaded_program *program)
{
	struct loaded_program twin;

	load.settings.is_wide = !context->linking.probes->uprobe_pid;
	TRY(load_program(context->maps, &load, program));
	if (!load.settings.lacks[EXTENSION_COOKIES] || !load.settings.is_user ||
	    load.settings.is_wide)
		return NULL;
	load.settings.is_wide = true;

	struct error *error = load_program(context->maps, &load, &twin);

	if (error) {
		close(program->fd);
		free(program->cookies);
		return error;
	}
	program->wide_fd = twin.fd;
	free(twin.cookies);
	return NULL;
}

/* The sites get as few programs as their code fits in. After an error they have none. */
static struct error *load_programs(struct attach_context *context, struct load rest)
{
	struct arena *arena = &context->linking.probes->arena;
	const size_t before = context->unlinked.count;

	while (rest.site_count && !context->linking.has_given_up) {
		struct unlinked_program next = {.load = rest};
		const size_t count = next.load.site_count = most_that_fit(&rest);
		struct error *error = load_with_twin(context, next.load, &next.program);

		if (error) {
			discard_programs(context, before);
			return error;
		}
		log_verbose("loaded a program for %zu site%s", count, plural(count));
		next.load.sites = arena_copy(arena, rest.sites, count * sizeof(*rest.sites));
		vector_push(arena, &context->unlinked, next);
		rest.sites += count;
		if (rest.entry_sites)
			rest.entry_sites += count;
		rest.site_count -= count;
		if (rest.site_count &&
		    !progress_step(context->linking.progress, context->linking.done,
				   context->linking.total))
			context->linking.has_given_up = true;
	}
	return NULL;
}

static void keep_program(struct probes *probes, struct attachment program)
{
	if (program.fd >= 0 && program.sites.count)
		vector_push(&probes->arena, &probes->programs, program);
	else
		cleanup_close(&program.fd);
}

/* The verifier is many times slower once its own functions are probed, so linking comes last. */
static void link_programs(struct attach_context *context)
{
	struct probes *probes = context->linking.probes;

	vector_for_each(next, &context->unlinked) {
		const struct load *load = &next->load;
		struct attachment program = {.fd = next->program.fd,
					     .type = load->type,
					     .is_entry_probe = load->settings.is_entry_probe};

		link_program(&context->linking, load, &next->program);
		free(next->program.cookies);
		for (size_t i = 0; i < load->site_count; i++) {
			if (!probes->sites[load->sites[i].site].failure)
				vector_push(&probes->arena, &program.sites, load->sites[i].site);
		}
		keep_program(probes, program);
		program.fd = next->program.wide_fd;
		keep_program(probes, program);
	}
	context->unlinked.count = 0;
}

static struct error *generate(const struct attach_context *context, const struct site_group *group,
			      const struct stage *stage, struct code *code)
{
	bool is_entry_probe = stage->load.settings.is_entry_probe;

	for (const enum breakpoint_role *role = stage->roles; role && *role != BREAK_ROLES;
	     role++) {
		for (size_t i = 0; i < group->count; i++)
			TRY(code_add_breakpoints(context->source, group->sites[i], &stage->options,
						 *role, code));
	}
	for (size_t i = 0; !stage->roles && i < group->count; i++) {
		const struct plan_site *site = site_at(context, group->sites[i]);

		if (!is_entry_probe || site->kind == SITE_RETURN || site->frame)
			TRY(code_add_site(context->source, group->sites[i], &stage->options,
					  is_entry_probe, code));
	}
	return NULL;
}

/* Without bpf_loop, reading it inside a loop can take more stack than the verifier allows. */
static bool give_up_page_cache(struct load *load)
{
	__u8 *is_read = &load->settings.offsets.knows[OFFSETS_FOR_PAGE_CACHE];

	if (!load->settings.lacks[EXTENSION_LOOP] || !*is_read)
		return false;
	log_verbose("%s: trying without the text of untouched pages", load->function);
	*is_read = false;
	return true;
}

/* Only the verifier knows what it lets a program read directly, so each try asks for less. */
static struct error *load_stage(struct attach_context *context, const struct site_group *group,
				struct stage stage)
{
	enum reach *reach = &stage.options.form.reach;

	for (;;) {
		CLEANUP_CODE struct code code = {0};

		TRY(generate(context, group, &stage, &code));
		stage.load.sites = code.sites.items;
		stage.load.site_count = code.sites.count;
		stage.load.patterns = &code.patterns;
		stage.load.settings.reads_task =
			*reach >= REACH_TASK && !stage.load.settings.lacks[EXTENSION_TASK_BTF];

		struct error *error = load_programs(context, stage.load);

		if (error && *reach == REACH_NOTHING && give_up_page_cache(&stage.load)) {
			error_destroy(error);
			continue;
		}
		if (!error || *reach == REACH_NOTHING)
			return error;
		log_verbose("%s: trying with fewer direct reads", stage.load.function);
		error_destroy(error);
		*reach = LARGER(code.reached, REACH_TASK) - 1;
	}
}

/*
 * Gives returns and their entry probes one program and one link, if every one has an entry probe.
 * `*is_done` is false if they are still to be attached apart.
 */
static struct error *load_session(struct attach_context *context, const struct site_group *group,
				  const struct stage *at_entry, const struct stage *own,
				  bool *is_done)
{
	CLEANUP_CODE struct code entries = {0}, returns = {0};
	struct load load = own->load;

	*is_done = false;
	load.session_function = context->router->traits.session_function;
	if (!group->type->at_both || !load.session_function || !load.settings.is_return)
		return NULL;
	for (size_t i = 0; i < group->count; i++) {
		if (context->router->routes[group->sites[i]].return_count > MAX_SESSION_RETURNS)
			return NULL;
	}
	TRY(generate(context, group, at_entry, &entries));
	if (entries.sites.count != group->count)
		return NULL;
	TRY(generate(context, group, own, &returns));
	/* The two share a map of patterns, and an entry probe could add its own among the site's.
	 */
	if (entries.patterns.patterns.count != returns.patterns.patterns.count)
		return NULL;
	load.sites = returns.sites.items;
	load.entry_sites = entries.sites.items;
	load.site_count = group->count;
	load.patterns = &returns.patterns;
	load.settings.reads_task =
		own->options.form.reach >= REACH_TASK && !load.settings.lacks[EXTENSION_TASK_BTF];

	struct error *error = load_programs(context, load);

	*is_done = !error;
	if (*is_done)
		return NULL;
	log_verbose("%s; trying without a session", error->message);
	error_destroy(error);
	return NULL;
}

static struct stage first_stage(const struct attach_context *context,
				const struct site_group *group)
{
	const struct attach_type *type = group->type;
	struct features *features = context->router->features;
	struct stage stage = {
		.load = {.type = type,
			 .settings = context->maps->settings,
			 .kernel = context->source->addresses->kernel,
			 .function = site_at(context, group->sites[0])->place.symbol},
		.options = {.form = {.is_trampoline = type->is_trampoline},
			    .is_alone = group->count == 1},
	};
	struct settings *settings = &stage.load.settings;

	stage.options.watches_over_reads =
		settings->measures_time ||
		(type == &tracepoint_type && settings->lacks[EXTENSION_TRACEPOINT_GUARD]);
	settings->argument_words = (__u8)site_at(context, group->sites[0])->argument_words;
	if (features->settings.has_btf &&
	    (type->is_trampoline || !settings->lacks[EXTENSION_TASK_BTF]))
		stage.options.form.reach = type->is_trampoline ? REACH_CHAINS : REACH_TASK;
	settings->is_trampoline = type->is_trampoline;
	settings->is_tracepoint = type == &tracepoint_type;
	if (type == &watchpoint_type) {
		const struct plan_site *site = site_at(context, group->sites[0]);

		settings->watch_size = (__u8)site->watched_size;
		settings->watch_index = (__u8)site_watch_index(context->source->plan, site);
	}
	settings->is_multi = type->takes_many;
	settings->is_user = type->is_user;
	settings->is_graph = type == &kprobe_multi_type && context->router->traits.has_graph_probes;
	/* A program that sleeps may not have a map of cgroups. */
	settings->is_sleepable = stage.options.form.is_sleepable =
		type->is_user && !settings->lacks[EXTENSION_ANCESTOR_CGROUP] &&
		features_get(features, FEATURE_SLEEPABLE_UPROBES)->availability == AVAILABILITY_YES;
	return stage;
}

/*
 * At one address, a copy is left before the next is entered, and a function is entered before it
 * jumps or returns. Probes there run newest first, so they are linked in the opposite order.
 */
static struct error *link_breakpoints(struct attach_context *context,
				      const struct site_group *group, struct stage stage)
{
	static const enum breakpoint_role stages[][4] = {
		{BREAK_RETURN, BREAK_TAIL_CALL, BREAK_ROLES},
		{BREAK_MARK, BREAK_ARRIVAL, BREAK_ENTRY, BREAK_ROLES},
		{BREAK_HIT, BREAK_PAST_COPY, BREAK_ROLES},
	};
	const struct settings own = stage.load.settings;

	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		bool gives_events = role_gives_events(stages[i][0]);

		stage.roles = stages[i];
		stage.load.settings.has_breakpoints = true;
		stage.load.settings.is_entry_probe = !gives_events;
		stage.load.settings.is_return = gives_events && own.is_return;
		stage.load.settings.counts_runs = gives_events && own.counts_runs;
		TRY(load_stage(context, group, stage));
		link_programs(context);
	}
	return NULL;
}

/* A site that lacks one breakpoint must have none, so shared links are made again without it. */
static struct error *attach_breakpoints(struct attach_context *context, struct site_group group,
					const struct stage *stage)
{
	struct probes *probes = context->linking.probes;
	const size_t links = probes->links.count, programs = probes->programs.count;
	CLEANUP_FREE uint32_t *sites = xcalloc(group.count, sizeof(*sites));

	for (;;) {
		size_t kept = 0;

		TRY(link_breakpoints(context, &group, *stage));
		for (size_t i = 0; i < group.count; i++) {
			if (!probes->sites[group.sites[i]].failure)
				sites[kept++] = group.sites[i];
		}
		if (kept == group.count || !kept || !group.type->takes_many)
			return NULL;
		probes_take_back(probes, links, programs);
		group = (struct site_group){group.type, sites, kept};
	}
}

/*
 * The entry probe then runs first, and finds the caller before the kretprobe has replaced it.
 * Calls can be counted only after that, so it takes a third probe.
 */
static struct error *attach_entries_last(struct attach_context *context,
					 const struct site_group *group, struct stage at_entry,
					 struct stage own)
{
	struct stage counting = at_entry;

	counting.options.only_counts = true;
	at_entry.load.settings.counts_calls = at_entry.options.counts_calls = false;
	own.options.saves_caller = at_entry.options.saves_caller = true;
	own.load.settings.saves_caller = at_entry.load.settings.saves_caller = true;
	if (counting.options.counts_calls)
		TRY(load_stage(context, group, counting));

	struct error *error =
		load_stage(context, group, own) ?: load_stage(context, group, at_entry);

	if (error)
		discard_programs(context, 0);
	link_programs(context);
	return error;
}

struct error *group_attach(struct attach_context *context, const struct site_group *group)
{
	struct probes *probes = context->linking.probes;
	const size_t programs_before = probes->programs.count;
	bool is_return = site_at(context, group->sites[0])->kind == SITE_RETURN;
	bool is_uncounted = hides_misses(context, group->type);
	bool reads_counts = is_uncounted && probe_counts_know_kprobes(kernel_counts(context));
	struct stage own = first_stage(context, group), at_entry = own;

	own.load.settings.is_return = is_return;
	own.load.settings.counts_runs = reads_counts || group->type->misses == MISSES_AMONG_TRAPS;
	if (type_takes_breakpoints(group->type, site_at(context, group->sites[0])))
		return attach_breakpoints(context, *group, &own);
	if (is_return && !group->type->hooks_returns)
		return error_new("its file has changed, so its returns are not known");
	at_entry.load.settings.is_entry_probe = true;
	at_entry.load.settings.counts_calls = at_entry.options.counts_calls =
		is_uncounted && !reads_counts && is_return;
	for (size_t i = 0; i < group->count; i++)
		probes->sites[group->sites[i]].counts_calls = at_entry.options.counts_calls;

	if (is_return && group->type == &kprobe_pmu_type && own.load.settings.has_caller_cell)
		return attach_entries_last(context, group, at_entry, own);

	bool is_session;

	TRY(load_session(context, group, &at_entry, &own, &is_session));
	if (!is_session)
		TRY(load_stage(context, group, at_entry));
	if (group->type->is_trampoline)
		link_programs(context);
	if (group->type->is_trampoline && context->router->traits.is_preemptible &&
	    probes->programs.count != programs_before)
		TRY(guard_entry_values(context, &own.load.settings));

	struct error *error = is_session ? NULL : load_stage(context, group, own);

	if (error)
		discard_programs(context, 0);
	link_programs(context);
	return error;
}
