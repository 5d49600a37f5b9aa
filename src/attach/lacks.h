/* Fits a run to a kernel that lacks some of the extensions in bpf/extensions.h. */
#pragma once

#include "attach/options.h"
#include "codegen/steps.h"

/*
 * Refuses what the plan cannot do without, and otherwise fills in the `lacks` of settings whose
 * `offsets` are set. It asks only about what the plan may use. `needs` can grow.
 */
struct error *lacks_settle(const struct plan *plan, const struct trace_options *options,
			   struct kernel_addresses *addresses, struct code_needs *needs,
			   struct settings *settings) MUST_CHECK;
