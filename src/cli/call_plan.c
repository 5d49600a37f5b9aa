#include "cli/call_plan.h"

#include "base/log.h"
#include "calls/search.h"
#include "kernel/features.h"
#include "plan/callees.h"
#include "resolve/requests.h"

struct callee_planning {
	struct resolver *resolver;
	const struct options *options;
	struct plan *plan;
	struct kernel_addresses addresses;
	struct arena arena;
	bool is_cut, has_multi_links;
};

static struct error *check_view(const struct options *options, enum call_view view)
{
	const bool has_measures = options->measures[MEASURE_SUM].count ||
				  options->measures[MEASURE_STATS].count ||
				  options->measures[MEASURE_HISTOGRAM].count;

	if (options->depth && view != CALLS_TREE)
		return error_usage("--depth needs --tree");
	if (options->callees.count && !view_has_callees(view))
		return error_usage("--callees needs --tree or --why");
	if (view_follows_calls(view) &&
	    (options->count_by.count || has_measures || options->unmatched))
		return error_hint(error_usage("%s shows calls, and has no totals or pairs",
					      view_option(view)),
				  "--format folded adds up the paths of --tree and --why; --within "
				  "takes any totals");
	if (view == CALLS_STEP && options->style.format == OUTPUT_FOLDED)
		return error_hint(error_usage("--step has no folded form"),
				  "to count lines, use 'FUNC:*' --count-by site");
	return NULL;
}

struct error *check_call_options(const struct options *options)
{
	return options->plan_path ? NULL : check_view(options, options->resolver.view);
}

static bool has_root_in_program(const struct plan *plan)
{
	return site_is_user(plan, plan->sites.items);
}

/* A glob after -x that names nothing in the program is for the kernel. */
static struct error *add_glob(struct callee_planning *planning, const struct operand *glob,
			      bool *is_in_own_code)
{
	const struct target own = planning->options->root.target;
	struct request request = {.text = glob->text, .target = glob->target, .role = ROLE_CALLEE};

	if (glob->target.kind == TARGET_USER && !has_root_in_program(planning->plan))
		return error_hint(
			error_usage("a function of the kernel calls none of %s", glob->target.name),
			"put -x before %s, and make a function of the program the root",
			view_option(planning->plan->view));

	struct error *error = resolver_plan(planning->resolver, &request, 1, planning->plan);

	if (error && glob->target.kind == TARGET_USER &&
	    !request_names_something(planning->resolver, &request)) {
		request.target = (struct target){TARGET_KERNEL, NULL};
		if (request_names_something(planning->resolver, &request)) {
			error_destroy(error);
			error = resolver_plan(planning->resolver, &request, 1, planning->plan);
		}
	}
	*is_in_own_code |=
		own.kind == TARGET_USER ? same_text(request.target.name, own.name) : true;
	return error_prefix(error, "--callees");
}

static struct error *add_found(struct callee_planning *planning, const symbol_vector *symbols,
			       struct target target)
{
	callee_vector callees = {0};
	struct table seen = {0};

	vector_for_each(symbol, symbols) {
		void **slot =
			table_slot_string(&planning->arena, &seen,
					  arena_printf(&planning->arena, "%s:%s",
						       (*symbol)->module ?: "", (*symbol)->name));

		if (!*slot)
			vector_push(&planning->arena, &callees,
				    (struct callee){(*symbol)->module, (*symbol)->name});
		*slot = planning;
	}
	return resolver_plan(
		planning->resolver,
		&(struct request){
			.text = "*", .target = target, .role = ROLE_CALLEE, .callees = &callees},
		1, planning->plan);
}

static struct callee_search search_for(const struct callee_planning *planning,
				       struct call_code *code)
{
	const struct options *options = planning->options;
	/* Without multi links, each kernel function takes a probe at its entry and one at its
	 * return. */
	const size_t room =
		options->resolver.max_probes /
		(has_root_in_program(planning->plan) || planning->has_multi_links ? 1 : 2);

	return (struct callee_search){.code = code,
				      .excluded = &options->resolver.excluded,
				      .budget = room - SMALLER(room, planning->plan->sites.count),
				      .depth = options->depth,
				      .wants_errors = planning->plan->view == CALLS_WHY};
}

static struct error *search_program(struct callee_planning *planning)
{
	const struct options *options = planning->options;
	__attribute__((cleanup(program_set_deinit))) struct program_set set = {
		.plan = planning->plan,
		.symfs = options->resolver.symfs,
		.pids = options->resolver.pids,
		.pid_count = options->resolver.pid_count};
	__attribute__((cleanup(call_code_deinit))) struct call_code code = {0};
	struct program_code *program = program_set_open(&set, planning->plan->sites.items->image);
	struct callee_search search = search_for(planning, &code);

	if (!program)
		return error_new("the code of %s cannot be read",
				 planning->plan->images.items->name);
	call_code_of_program(&code, program);
	vector_for_each(site, &planning->plan->sites) {
		if (site->role == ROLE_ROOT)
			vector_push(&planning->arena, &search.roots, site->place.link_address);
	}
	search_callees(&search);
	planning->is_cut = search.is_cut;
	planning->plan->has_pointed_functions = !search.is_cut && !options->resolver.excluded.count;
	return search.found.count ? add_found(planning, &search.found, options->root.target) : NULL;
}

static bool has_multi_links(const struct options *options)
{
	struct features features;

	if (options->action == ACTION_SAVE_PLAN ||
	    (options->trace.attach != ATTACH_AUTO && options->trace.attach != ATTACH_MULTI))
		return false;
	features_init(&features, NULL);
	return features_get(&features, FEATURE_KPROBE_MULTI)->availability == AVAILABILITY_YES;
}

static void list_kernel_roots(struct callee_planning *planning, struct callee_search *search)
{
	const struct plan *plan = planning->plan;

	vector_for_each(site, &plan->sites) {
		symbol_vector anchors = {0};

		/* An entry for 32-bit programs calls what the other does, and may serve many more.
		 */
		if (site->role == ROLE_ROOT && !site->is_compat)
			symbol_table_find_stem(search->code->symbols, site->place.anchor,
					       &planning->arena, &anchors);
		vector_for_each(anchor, &anchors) {
			if (equals((*anchor)->name, site->place.anchor) &&
			    same_text((*anchor)->module, plan_module(plan, site->image)))
				vector_push(&planning->arena, &search->roots,
					    (*anchor)->address + site->place.anchor_offset);
		}
	}
}

/*
 * A pointer may lead to any function. With multi links all can be attached, and those that the call
 * never reaches cost it nothing. Without them, or down to a depth, the likeliest are taken.
 */
static struct error *search_kernel(struct callee_planning *planning)
{
	const struct options *options = planning->options;
	const struct target kernel = {TARGET_KERNEL, NULL};
	__attribute__((cleanup(call_code_deinit))) struct call_code code = {0};
	struct callee_search search = search_for(planning, &code);
	struct kernel_files files;

	TRY(resolver_kernel_files(planning->resolver, &files));

	const bool has_room =
		files.is_live && planning->has_multi_links && !options->has_max_probes;
	const bool has_code =
		(files.is_live &&
		 call_code_of_running_kernel(&code, &planning->addresses, files.btf)) ||
		(files.binary && call_code_of_vmlinux(&code, files.binary, files.btf));

	if (has_code)
		list_kernel_roots(planning, &search);
	if (!search.roots.count && !has_room)
		return error_hint(
			error_new(
				"the callees cannot be found, since the code of %s cannot be read",
				planning->plan->sites.items->place.symbol),
			"that takes a loaded function, BTF, CAP_BPF and CAP_SYSLOG, or a vmlinux "
			"file; or name them with --callees GLOB");
	search.may_take_all = has_room && !options->depth;
	search.budget = has_room ? PLAN_MAX_SITES : search.budget;
	search_callees(&search);
	planning->is_cut = search.is_cut;
	if (search.roots.count && !(search.may_take_all && search.has_pointers))
		return search.found.count ? add_found(planning, &search.found, kernel) : NULL;
	TRY(add_found(planning, &(symbol_vector){0}, kernel));
	planning->plan->has_whole_kernel =
		!options->resolver.excluded.count && planning->plan->sites.count < PLAN_MAX_SITES;
	return NULL;
}

static struct error *add_callees(struct callee_planning *planning)
{
	const size_t roots = planning->plan->sites.count;
	bool is_in_own_code = false;

	vector_for_each(glob, &planning->options->callees)
		TRY(add_glob(planning, glob, &is_in_own_code));
	if (!is_in_own_code)
		TRY((has_root_in_program(planning->plan) ? search_program
							 : search_kernel)(planning));

	const size_t count = planning->plan->sites.count - roots;

	if (planning->has_multi_links && count > FEW_CALLEES)
		plan_unify_callees(planning->plan);
	log_note("%s %s takes %zu more function%s%s", view_option(planning->plan->view),
		 planning->options->root.text, count, plural(count),
		 planning->is_cut ? ", the likeliest within --max-probes"
		 : planning->plan->has_whole_kernel
			 ? ", since its calls through pointers may reach any"
			 : "");
	return NULL;
}

struct error *plan_callees(struct resolver *resolver, struct kernel *kernel,
			   const struct options *options, struct plan *plan)
{
	struct callee_planning planning = {resolver, options, plan, .addresses.kernel = kernel,
					   .has_multi_links = has_multi_links(options)};
	struct error *error = add_callees(&planning);

	kernel_addresses_deinit(&planning.addresses);
	arena_deinit(&planning.arena);
	return error;
}

/* The root's text up to its values or its condition, which a plan has already. */
static bool is_same_root(const char *given, const char *saved)
{
	return equals(given, saved) ||
	       (!strchr(given, ' ') && strcspn(given, "%") == strcspn(saved, "% ") &&
		strncmp(given, saved, strcspn(given, "%")) == 0);
}

struct error *settle_call_view(struct plan *plan, const struct options *options)
{
	const enum call_view given = options->resolver.view;
	const struct plan_site *root = plan->sites.items;

	if (options->plan_path && given &&
	    (given != plan->view || !is_same_root(options->root.text, plan->specs.items[0])))
		return error_hint(error_usage("the plan was not saved with %s %s",
					      view_option(given), options->root.text),
				  "give that to --save-plan; --plan alone then runs it");
	TRY(check_view(options, plan->view));
	/*
	 * A goroutine's lines come from any thread, and only its hold brings them together. Limits
	 * must take or leave a call whole.
	 */
	plan->holds_events =
		view_has_callees(plan->view) || plan_has_root_condition(plan) ||
		(plan->view == CALLS_STEP && (root->is_go || options->trace.rate ||
					      options->trace.sample || options->trace.max_events));
	vector_for_each(site, &plan->sites) {
		if (plan->holds_events && site_key_word(site, 0))
			return error_hint(error_usage("a pair may end after its root call, so that "
						      "call can have no condition"),
					  "write --within FUNC alone");
		if (plan->view && root->is_go && !site_has_uprobes(plan, site))
			return error_hint(
				error_usage("the kernel's events cannot be tied to a goroutine"),
				"inside a Go function, trace only the program");
	}
	return NULL;
}
