/* The offsets in a plan's kernel layout, as the programs take them. */
#pragma once

#include "codegen/steps.h"
#include "kernel/traits.h"

/*
 * Fills in the groups of offsets that the run can use. Those from another kernel than the one
 * running count as unknown. Fails if the plan's paths cannot do without a group.
 */
struct error *layout_offsets(const struct kernel_layout *layout, struct kernel *kernel,
			     const struct code_needs *needs, const struct traits *traits,
			     struct kernel_offsets *offsets) MUST_CHECK;
/* Sets `cgroup_root`, once the offsets for cgroups are in the settings. */
struct error *layout_find_cgroup_root(struct kernel_memory *memory, struct settings *settings)
	MUST_CHECK;
/* Completes what reading the page cache takes, or else leaves that out of the run. */
void layout_find_page_cache(struct kernel_addresses *addresses, struct settings *settings);
/* Finds what tells the programs that a hit is in an interrupt, if the plan has a root. */
void layout_find_interrupts(struct kernel_addresses *addresses, const struct plan *plan,
			    struct settings *settings);
