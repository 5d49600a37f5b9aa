#include "cli/planning.h"

#include "base/file.h"
#include "cli/call_plan.h"
#include "flow/program_sites.h"
#include "plan/aggregation.h"
#include "plan/plan_file.h"
#include "resolve/resolver.h"
#include "spec/spec_file.h"

static struct error *read_spec_file(struct arena *arena, const struct operand *file,
				    request_vector *requests)
{
	bool is_input = equals(file->text, "-");
	const char *name = is_input ? "standard input" : file->text;
	CLEANUP_TEXT struct text text = {0};
	spec_line_vector lines = {0};

	TRY(is_input ? file_read_fd(STDIN_FILENO, name, SPEC_FILE_MAX_BYTES, &text)
		     : file_read(name, SPEC_FILE_MAX_BYTES, &text));
	TRY(spec_file_split(arena, name, text.data, text.length, &lines));
	vector_for_each(line, &lines)
		vector_push(arena, requests,
			    (struct request){
				    .text = line->text,
				    .target = file->target,
				    .origin = arena_printf(arena, "%s:%u", name, line->number)});
	return NULL;
}

static struct error *resolve_specs(struct resolver *resolver, struct kernel *kernel,
				   const struct options *options, struct plan *plan)
{
	CLEANUP_ARENA struct arena arena = {0};
	request_vector requests = {0};

	const struct request root = {
		.text = options->root.text, .target = options->root.target, .role = ROLE_ROOT};

	if (options->resolver.view)
		vector_push(&arena, &requests, root);
	if (options->resolver.view == CALLS_STEP)
		vector_push(&arena, &requests, root)->role = ROLE_INNER;
	vector_for_each(operand, &options->operands) {
		if (operand->is_file)
			TRY(read_spec_file(&arena, operand, &requests));
		else
			vector_push(&arena, &requests,
				    (struct request){.text = operand->text,
						     .target = operand->target,
						     .is_bare = operand->is_bare});
	}
	TRY(resolver_plan(resolver, requests.items, requests.count, plan));
	return view_has_callees(plan->view) ? plan_callees(resolver, kernel, options, plan) : NULL;
}

static struct error *load_plan(struct resolver *resolver, const struct options *options,
			       struct plan *plan)
{
	TRY(plan_load(options->plan_path, plan));
	return options->action == ACTION_TRACE ? resolver_adopt_plan(resolver, plan) : NULL;
}

static bool has_end(const struct plan *plan, uint32_t pair)
{
	vector_for_each(site, &plan->sites) {
		if (site_is_end(site) && site->ends.pair == pair)
			return true;
	}
	return false;
}

static struct error *check_pairs(const struct plan *plan)
{
	vector_for_each(site, &plan->sites) {
		const char *spec = plan->specs.items[plan->events.items[site->event].spec];

		if (plan->lists_unmatched && !site_key_word(site, 0) && site->role != ROLE_ROOT)
			return error_hint(error_usage("--unmatched lists the starts of pairs, and "
						      "'%s' is in none",
						      spec),
					  "give a start key(KEY), and its end after(EVENT, KEY)");
		if (!plan->lists_unmatched && site_is_start(site) &&
		    !has_end(plan, site->starts.pair))
			return error_hint(
				error_usage("'%s' starts a pair, and nothing ends it", spec),
				"add a spec with after(EVENT, KEY), or list the starts with "
				"--unmatched");
	}
	return NULL;
}

static struct error *plan_actions(struct plan *plan, const struct options *options)
{
	const struct output_style *style = &options->style;
	bool folds_stacks = style->format == OUTPUT_FOLDED && !options->count_by.count;
	struct aggregation_request request = {.count_by = &options->count_by,
					      .by_stack = style->kernel_stack || folds_stacks,
					      .by_user_stack = style->user_stack};

	memcpy(request.measures, options->measures, sizeof(request.measures));
	plan->lists_unmatched = options->unmatched;
	if (options->action == ACTION_TRACE || options->action == ACTION_DRY_RUN)
		TRY(check_pairs(plan));
	TRY(settle_call_view(plan, options));
	if (options_aggregate(options) && !view_has_callees(plan->view))
		return plan_aggregate(plan, &request);
	plan->has_kernel_stack = style->kernel_stack;
	plan->has_user_stack = style->user_stack;
	vector_for_each(site, &plan->sites) {
		if (!site->shows_stack && (site->role != ROLE_ROOT || plan->view != CALLS_WITHIN))
			return NULL;
	}
	vector_for_each(site, &plan->sites)
		*(site_is_user(plan, site) ? &plan->has_user_stack : &plan->has_kernel_stack) |=
			site->shows_stack;
	return NULL;
}

void planning_find_breakpoints(struct planning *planning, const struct options *options,
			       size_t first)
{
	const struct trace_scope *scope = &options->trace.scope;
	bool has_command = options->command && !scope->system_wide;

	program_sites_prepare(
		&planning->plan, first,
		&(struct program_site_options){
			.symfs = options->resolver.symfs,
			.pids = options->resolver.pids,
			.pid_count = options->resolver.pid_count,
			.is_machine_wide = !has_command && !scope->pid_count && !scope->tid_count,
			.replaces_returns = options->trace.attach == ATTACH_URETPROBE,
		});
}

static void list_keys(struct arena *arena, const struct options *options, string_vector *keys)
{
	if (options->plan_path)
		return;
	vector_for_each(key, &options->count_by) {
		if (!key_is_built_in(*key))
			vector_push(arena, keys, *key);
	}
	for (size_t kind = 0; kind < MEASURE_KINDS; kind++) {
		vector_for_each(key, &options->measures[kind])
			vector_push(arena, keys, *key);
	}
}

struct error *planning_init(struct planning *planning, const struct options *options)
{
	*planning = (struct planning){.kernel = kernel_create(), .trace = options->trace};
	if (options->action == ACTION_TRACE)
		kernel_allow_bpf(planning->kernel);

	planning->resolving = options->resolver;
	list_keys(&planning->plan.arena, options, &planning->resolving.keys);

	TRY(check_call_options(options));

	struct resolver *resolver = resolver_create(planning->kernel, &planning->resolving);
	struct error *error = options->plan_path ? load_plan(resolver, options, &planning->plan)
						 : resolve_specs(resolver, planning->kernel,
								 options, &planning->plan);

	resolver_destroy(resolver);
	TRY(error);
	if (options->action == ACTION_TRACE || options->action == ACTION_DRY_RUN)
		planning_find_breakpoints(planning, options, 0);
	if (options->action == ACTION_TRACE)
		plan_reserve_sites(&planning->plan);
	return plan_actions(&planning->plan, options);
}

void planning_deinit(struct planning *planning)
{
	vector_for_each(later, &planning->later_plans)
		plan_deinit(*later);
	plan_deinit(&planning->plan);
	if (planning->kernel)
		kernel_destroy(planning->kernel);
}

struct symbolizer *symbolizer_for_options(struct kernel *kernel, const struct options *options)
{
	return symbolizer_create(kernel, &(struct symbolizer_options){
						 .vmlinux = options->resolver.vmlinux,
						 .symfs = options->resolver.symfs,
						 .no_dwarf = options->resolver.no_dwarf,
					 });
}
