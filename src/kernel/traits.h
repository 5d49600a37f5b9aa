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
	/*
	 * The BTF ID of bpf_session_is_return(), or 0. It is 0 without graph probes too: a session
	 * there counts a call that it skips twice.
	 */
	uint32_t session_function;
	/* Calls in progress skip their fexit programs when the function's trampoline is rebuilt. */
	bool rebuilds_lose_returns;
	bool kretprobes_hide_ip;
	bool can_call_fentry;
	size_t cpu_count, task_count;
};

void traits_read(struct traits *traits, struct kernel_addresses *addresses);
