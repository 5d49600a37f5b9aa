/* Notices when the last of the tasks given to -p and -t has ended. */
#pragma once

#include "attach/options.h"
#include "base/error.h"

struct targets {
	const struct trace_scope *scope;
	size_t pids_ended, tids_ended;
	int pidfd; /* of the first process that has not ended, to wait on; or -1 */
};

/* Fails if one of the tasks is not there. The caller deinits `targets` even then. */
struct error *targets_init(struct targets *targets, const struct trace_scope *scope) MUST_CHECK;
void targets_deinit(struct targets *targets);
/* Whether all the tasks have ended; never true if none was given. */
bool targets_have_ended(struct targets *targets);
