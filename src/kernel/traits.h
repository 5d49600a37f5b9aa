/* How the running kernel's hooks behave, which decides the attach types that lose no call. */
#pragma once

#include "kernel/addresses.h"

/* Zeroed, it describes a kernel of which nothing is known. */
struct traits {
	/* A task can be preempted in an fentry program, and its CPU then skips that program. */
	bool is_preemptible;
	/*
	 * kprobe_multi runs on the function graph tracer. Returns then need no slots, but only
	 * some registers are saved.
	 */
	bool has_graph_probes;
	/* Calls in progress skip their fexit programs when the function's trampoline is rebuilt. */
	bool rebuilds_lose_returns;
	size_t cpu_count, task_count;
};

void traits_read(struct traits *traits, struct kernel_addresses *addresses);
