/* Where a watched variable is now. */
#pragma once

#include "attach/type.h"

/* `pid` is the process for a variable of a program. Fails if that has not mapped it, or not yet. */
struct error *watchpoint_locate(const struct plan *plan, const struct plan_site *site,
				struct kernel_addresses *addresses, pid_t pid, struct watched *out)
	MUST_CHECK;
/* Turns one off, and gives how many times it has trapped. */
bool watchpoint_stop(int link, uint64_t *traps);
