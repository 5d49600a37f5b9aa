#include "cli/call_report.h"

#include "base/log.h"
#include "calls/origin.h"
#include "calls/tree.h"
#include "output/step.h"
#include "output/tree.h"
#include "output/why.h"

struct call_report {
	enum call_view view;
	uint32_t depth;
	struct call_printer printer;
	struct step_printer steps;
	struct tree_builder builder;
	struct coverage coverage;
	bool has_warned;
};

struct call_report *call_report_create(struct planning *planning, const struct options *options,
				       struct tracer *tracer, const struct call_output *output)
{
	struct call_report *report = xcalloc(1, sizeof(*report));
	struct plan *plan = &planning->plan;
	CLEANUP_FREE bool *is_attached = xcalloc(plan->sites.count, sizeof(*is_attached));

	report->view = plan->view;
	report->depth = options->depth;
	report->builder.plan = plan;
	report->steps.printer = &report->printer;
	call_printer_init(&report->printer, output);
	report->coverage =
		(struct coverage){.plan = plan,
				  .symbolizer = output->symbolizer,
				  .addresses.kernel = planning->kernel,
				  .programs = {.plan = plan,
					       .symfs = options->resolver.symfs,
					       .pids = options->resolver.pids,
					       .pid_count = options->resolver.pid_count}};
	for (uint32_t i = 0; i < plan->sites.count; i++)
		is_attached[i] = tracer_has_site(tracer, i);
	if (view_has_callees(plan->view))
		coverage_init(&report->coverage, is_attached);
	return report;
}

void call_report_destroy(struct call_report *report)
{
	if (!report)
		return;
	coverage_deinit(&report->coverage);
	tree_builder_reset(&report->builder);
	step_printer_deinit(&report->steps);
	call_printer_deinit(&report->printer);
	free(report);
}

void call_report_add(struct call_report *report, const struct hit *hit)
{
	if (report->view == CALLS_STEP) {
		step_printer_add(&report->steps, hit);
		return;
	}

	struct call_node *root = tree_builder_add(&report->builder, hit);

	if (!root)
		return;
	if (root->hit.overflow && !report->has_warned)
		log_warning("some calls had more inside than could be held, and are marked: try a "
			    "larger --buffer, or fewer callees");
	report->has_warned |= root->hit.overflow != 0;
	if (report->view == CALLS_TREE) {
		coverage_mark_tree(&report->coverage, &report->builder.arena, root, report->depth);
		print_tree(&report->printer, root);
	} else {
		const struct error_path path =
			find_error_path(&report->coverage, &report->builder.arena, root);

		print_error_path(&report->printer, &path);
	}
	tree_builder_reset(&report->builder);
}

void call_report_finish(struct call_report *report)
{
	call_printer_finish(&report->printer);
}
