/* From the command line to a plan and to what the tracer should do with it. */
#pragma once

#include "cli/options.h"
#include "kernel/kernel.h"
#include "plan/plan.h"
#include "symbolize/symbolizer.h"

struct planning {
	struct kernel *kernel;
	struct resolver_options resolving;
	struct plan plan;
	VECTOR(struct plan *) later_plans; /* which hold what sites that joined `plan` point to */
	struct trace_options trace;        /* all but the command */
};

/* Resolves the specs or loads the --plan. Deinit it even after an error. It must not move. */
struct error *planning_init(struct planning *planning, const struct options *options) MUST_CHECK;
/* For the user sites from `first` on. */
void planning_find_breakpoints(struct planning *planning, const struct options *options,
			       size_t first);
void planning_deinit(struct planning *planning);

#define CLEANUP_PLANNING __attribute__((cleanup(planning_deinit)))

struct symbolizer *symbolizer_for_options(struct kernel *kernel, const struct options *options);
