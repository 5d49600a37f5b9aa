/*
 * Functions to keep off by name alone. Each entry is an fnmatch() pattern for a name's stem. Each
 * architecture adds its own.
 */
#include <fnmatch.h>

#include "arch/architecture.h"
#include "kernel/refusal.h"

/*
 * Functions that kernels mark NOKPROBE_SYMBOL although ftrace can trace them. Only the kprobe PMU
 * enforces that mark; a link would attach. A match merely sends a site to the PMU, so the families
 * are drawn wide. The tests hold this list against the real blacklists.
 */
static const char *const blacklisted[] = {
	/* The probe machinery itself. */
	"*kprobe*",
	"*kretprobe*",
	"*rethook*",
	"*_rp_inst",
	"trampoline_handler",
	"fprobe_*",
	"aggr_*_handler",
	"*_singlestep",
	"ftrace_ops_*",
	"perf_trace_buf_*",
	/* Traps and faults, through which a probe is delivered. */
	"notify_die",
	"notifier_call_chain",
	"atomic_notifier_call_chain*",
	/* Non-maskable interrupts. */
	"nmi_*",
	/* What runs on each entry to the kernel, or wherever preemption changes. */
	"ct_user_e*",
	"user_e*_callable",
	"__rcu_irq_enter_check_tick",
	"preempt_count_*",
	"preempt_schedule*",
	"trace_hardirqs_*",
	"tracer_hardirqs_*",
	"lock_is_held_type",
	/* The slab allocator's slow path, which a program that allocates may enter again. */
	"___slab_alloc",
	NULL,
};

/*
 * What runs between a probe's hit and the end of our program. A probe there fires again for every
 * hit of any other. The kernel's recursion guards skip most of those, but each costs time and
 * counts as missed, and the rest can take a lock that the CPU already holds.
 */
static const char *const unsafe_in_glob[] = {
	/* Entering and leaving a program. */
	"__bpf_prog_enter*",
	"__bpf_prog_exit*",
	"__bpf_prog_run*",
	"__bpf_tramp_e*",
	"bpf_dispatcher_*",
	"trace_call_bpf",
	"kprobe_multi_link_*",
	"bpf_trace_run*",
	"kprobe_busy_*",
	"migrate_disable",
	"migrate_enable",
	"___migrate_enable",
	"__rcu_read_*lock",
	"rcu_read_unlock_*",
	"rcu_read_lock_*",
	"rcu_is_watching",
	"preempt_count_*",
	"preempt_schedule*",
	/* The function graph tracer, on which multi links run from Linux 6.14. */
	"fprobe_*entry",
	"fprobe_return",
	"fgraph_re*_data",
	"ftrace_graph_func",
	"ftrace_graph_ret_addr",
	"function_graph_enter*",
	"prepare_ftrace_return",
	"*ftrace_return_to_handler",
	"rht_bucket_nested",
	/* The helpers that programs call, and what those call. */
	"bpf_probe_read*",
	"bpf_get_current_*",
	"bpf_get_attach_cookie*",
	"bpf_get_func_*",
	"bpf_get_ns_current_pid_tgid",
	"bpf_get_smp_processor_id",
	"bpf_get_stack*",
	"__bpf_get_stack*",
	"bpf_ktime_get_*",
	"delta_to_ns_safe",
	"bpf_loop",
	"bpf_map_*_elem",
	"bpf_ringbuf_*",
	"__bpf_ringbuf_*",
	"bpf_copy_from_user*",
	"bpf_current_task_under_cgroup",
	"bpf_snprintf",
	"bpf_bprintf_*",
	"copy_from_*_nofault*",
	"strncpy_from_*_nofault",
	"*htab_*_elem",
	"*htab_elem",
	"htab_map_update_elem_in_place",
	"check_and_*_fields",
	"pcpu_copy_value",
	"lookup_nulls_elem_raw",
	"lookup_elem_raw",
	"*array_map_lookup_elem",
	"*pcpu_freelist_p*",
	"*bpf_lru_p*",
	"irq_work_queue",
	"__irq_work_queue_local",
	"arch_irq_work_raise",
	/* Walking a stack. */
	"get_perf_callchain",
	"perf_callchain_*",
	"*_callchain_entry",
	"callchain_store",
	"callchain_finalize",
	"*kernel_text_address",
	"is_bpf_text_address",
	"is_module_text_address",
	"__module_address",
	"__module_text_address",
	"mod_find",
	"bpf_ksym_find",
	"bpf_has_frame_pointer",
	"is_uprobe_at_func_entry",
	"uprobe_get_trampoline_vaddr",
	/* Recovering from a read that faults. */
	"fixup_exception",
	"search_*extable*",
	"search_exception_tables",
	"ex_handler_*",
	"cmp_ex_search",
	/* The locks of the ring buffer and of hash maps. */
	"_raw_spin_*",
	"*queued_spin_*lock*",
	NULL,
};

static bool matches_any(const char *function, const char *const *patterns)
{
	CLEANUP_FREE char *stem = xstrdup(function);

	stem[symbol_stem_length(stem)] = '\0';
	for (size_t i = 0; patterns[i]; i++) {
		const char *pattern = patterns[i];

		if ((pattern[0] == '*' || pattern[0] == stem[0]) && fnmatch(pattern, stem, 0) == 0)
			return true;
	}
	return false;
}

bool refusal_may_be_blacklisted(const char *function)
{
	return matches_any(function, blacklisted) ||
	       matches_any(function, arch->kernel->blacklisted);
}

bool refusal_is_unsafe_in_glob(const char *function)
{
	return matches_any(function, unsafe_in_glob) ||
	       matches_any(function, arch->kernel->unsafe_in_glob);
}
