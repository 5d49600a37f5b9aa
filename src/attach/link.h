/* Links a loaded program to the places of its sites. */
#pragma once

#include "attach/loader.h"
#include "attach/probes.h"

struct linking {
	const struct plan *plan;
	struct kernel_addresses *addresses;
	const struct kernel_settings *settings;
	struct control *control;
	struct probes *probes;
	struct progress *progress;
	bool has_given_up;
	size_t done, total; /* sites and breakpoints, for the progress */
};

/*
 * Replaces each link that is for one process by one for all. Calls `switch_over` when the new ones
 * are there, and gives how many could not be made.
 */
size_t links_widen(struct probes *probes, void (*switch_over)(void *context), void *context);
/* Passes over the sites that have a `failure` already, and sets it for those that are refused. */
void link_program(struct linking *linking, const struct load *load,
		  const struct loaded_program *program);
