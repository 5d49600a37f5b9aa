#include "cli/show_plan.h"

#include "attach/route.h"
#include "base/log.h"
#include "cli/destination.h"
#include "cli/planning.h"
#include "output/definition.h"
#include "output/sites.h"
#include "plan/plan_file.h"

static bool is_for_running_kernel(const struct planning *planning)
{
	vector_for_each(image, &planning->plan.images) {
		if (image->kind == IMAGE_USER || !image->build_id)
			continue;
		const char *running = kernel_build_id(
			planning->kernel, image->kind == IMAGE_MODULE ? image->name : NULL);

		if (!running || !equals(running, image->build_id))
			return false;
	}
	return true;
}

struct error *action_dry_run(const struct options *options, struct text *out)
{
	CLEANUP_PLANNING struct planning planning;
	struct output_style style = destination_style(options);
	struct plan *plan = &planning.plan;

	TRY(planning_init(&planning, options));
	CLEANUP_FREE enum attach_method *kinds = xcalloc(plan->sites.count, sizeof(*kinds));

	TRY(route_sites(plan, options->trace.attach,
			is_for_running_kernel(&planning) ? planning.kernel : NULL, kinds));
	for (size_t i = 0; i < plan->sites.count; i++)
		add_site(out, &style, plan, &plan->sites.items[i], attach_method_name(kinds[i]));
	return NULL;
}

struct error *action_definition(const struct options *options, struct text *out)
{
	CLEANUP_PLANNING struct planning planning;

	TRY(planning_init(&planning, options));
	if (planning.plan.view)
		return error_usage("-D cannot say %s, with which the plan was saved",
				   view_option(planning.plan.view));
	return definition_print(&planning.plan, out);
}

struct error *action_save_plan(const struct options *options)
{
	CLEANUP_PLANNING struct planning planning;

	TRY(planning_init(&planning, options));
	TRY(plan_save(&planning.plan, options->saved_plan_path));
	if (!equals(options->saved_plan_path, "-"))
		log_note("saved %zu site%s in %s", planning.plan.sites.count,
			 plural(planning.plan.sites.count), options->saved_plan_path);
	return NULL;
}
