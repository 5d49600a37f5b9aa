/*
 * Notices when the trampoline behind one of our fexit links is rebuilt, as it is whenever a program
 * attaches to that function or leaves it. Some kernels then drop the returns of the calls in
 * progress, and count none of them.
 */
#pragma once

#include "attach/probes.h"
#include "base/table.h"
#include "kernel/sideband.h"

/* Zeroed, it watches nothing. */
struct rebuilds {
	struct arena arena;
	struct sideband sideband;
	struct table links; /* a vector of our links, for each trampoline's key */
	const struct plan *plan;
	struct probes *probes;
};

/* Once all is attached. If the kernel will not tell this user, the links' misses become unknown. */
void rebuilds_start(struct rebuilds *rebuilds, const struct plan *plan, struct probes *probes);
/* Makes the misses of the links that were rebuilt unknown, with a warning for each. */
void rebuilds_check(struct rebuilds *rebuilds);
void rebuilds_deinit(struct rebuilds *rebuilds);
