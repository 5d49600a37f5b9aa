/*
 * Compares a plan's sites with the live patches: those that a saved plan did not know of, and those
 * that come or go during the trace.
 */
#pragma once

#include "kernel/addresses.h"
#include "kernel/live_patches.h"
#include "plan/plan.h"

struct patch_watch {
	const struct plan *plan;
	struct kernel_addresses *addresses;
	struct arena arena;
	replaced_vector at_start;
	struct text state;  /* of the patches when they were last judged */
	bool *misses_calls; /* for each of the plan's events: no count says how many */
};

/*
 * Before attaching. Refuses an event that was asked for by name and has no site that can run; warns
 * of one that lacks some. The watch needs patch_watch_deinit() after an error too.
 */
struct error *patch_watch_init(struct patch_watch *watch, const struct plan *plan,
			       struct kernel_addresses *addresses) MUST_CHECK;
void patch_watch_deinit(struct patch_watch *watch);
/* Looks for changes since the last call, and warns once of each event that one affects. */
void patch_watch_check(struct patch_watch *watch);
