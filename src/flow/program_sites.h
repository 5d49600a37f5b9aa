/* Finds in the code of a plan's programs what their sites need besides their own place. */
#pragma once

#include <sys/types.h>

#include "plan/plan.h"

struct program_site_options {
	const char *symfs;
	const pid_t *pids;
	size_t pid_count;
	bool is_machine_wide;  /* the trace is not of given processes */
	bool replaces_returns; /* returns are to be uretprobes, and need no breakpoints */
};

/*
 * Sets `breakpoints`, and the fields that go with them, of the user sites from `first` on. It adds
 * to the plan's images the libraries that tail calls lead to. A file that is missing, or is another
 * build, is passed over.
 */
void program_sites_prepare(struct plan *plan, size_t first,
			   const struct program_site_options *options);
