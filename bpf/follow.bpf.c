/*
 * Keeps the set of followed tasks, and ends the root calls of those that die. They are known by the
 * address of their task_struct, which needs no knowledge of its layout and holds until the task is
 * freed, so its last calls count too.
 */
#include "roots.h"
#include "scope.h"

char LICENSE[] SEC("license") = "GPL";

SEC("adjusted_raw_tp/sched_process_exec")
int on_exec(void *context __attribute__((unused)))
{
	if (settings.scope.command &&
	    current_ids(bpf_get_current_pid_tgid()) >> 32 == settings.scope.command)
		control.command_started = true;

	const __u64 task = bpf_get_current_task();
	const struct root_call *root = bpf_map_lookup_elem(&roots, &task);

	if (settings.roots.is_on && root && root->is_in_program)
		abandon_root(task);
	return 0;
}

/*
 * The parent passes this with the run queue locked. At sched_process_fork a program can be
 * preempted, and its CPU then skips it for every other fork.
 */
SEC("adjusted_raw_tp/sched_wakeup_new")
int on_fork(const __u64 *arguments)
{
	__u64 child = arguments[0];
	__u8 present = true;

	if (task_is_wanted(current_ids(bpf_get_current_pid_tgid()), settings.scope.follows_ids) &&
	    bpf_map_update_elem(&tasks, &child, &present, BPF_ANY))
		COUNT(control.unfollowed);
	return 0;
}

INLINE void wake_to_widen(void)
{
	if (control.is_outgrown)
		return;
	control.is_outgrown = true;
	wake_tracer();
}

/* The kernel finds a process through its first thread, which an exec in another thread ends too. */
SEC("adjusted_raw_tp/sched_process_exit")
int on_exit(void *context __attribute__((unused)))
{
	if ((__u32)current_ids(bpf_get_current_pid_tgid()) == settings.scope.uprobe_pid)
		wake_to_widen();
	return 0;
}

SEC("adjusted_raw_tp/task_newtask")
int on_new_task(const __u64 *arguments)
{
	const __u64 is_thread = 0x10000; /* CLONE_THREAD */

	if (!(arguments[1] & is_thread) &&
	    current_ids(bpf_get_current_pid_tgid()) >> 32 == settings.scope.uprobe_pid)
		wake_to_widen();
	return 0;
}

SEC("adjusted_raw_tp/sched_process_free")
int on_free(const __u64 *arguments)
{
	__u64 task = arguments[0];

	bpf_map_delete_elem(&tasks, &task);
	if (settings.roots.is_on)
		abandon_root(task);
	return 0;
}
