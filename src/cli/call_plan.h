/* The part of planning that is for --within, --tree, --why and --step. */
#pragma once

#include "cli/options.h"
#include "resolve/resolver.h"

/* Refuses, before anything is resolved, the options that do not go with the view that was given. */
struct error *check_call_options(const struct options *options) MUST_CHECK;
/* Adds the callees to a plan that has its root. */
struct error *plan_callees(struct resolver *resolver, struct kernel *kernel,
			   const struct options *options, struct plan *plan) MUST_CHECK;
/* Checks the options against a plan, which may be a saved one, and decides whether it holds events.
 */
struct error *settle_call_view(struct plan *plan, const struct options *options) MUST_CHECK;
