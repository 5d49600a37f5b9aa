/* Whose hits count, and what their IDs are in the tracer's PID namespace. */
#pragma once

#include "maps.h"

enum {
	MAX_PID_NAMESPACE_LEVEL = 32,
	MAX_CGROUP_LEVEL = 64,
};

/* The IDs that were asked for, and the task_structs that are followed. */
MAP(ids, BPF_MAP_TYPE_HASH, 8, 1);
MAP(tasks, BPF_MAP_TYPE_HASH, 8, 1);
/* The cgroup that was asked for, where no helper gives the IDs of a task's. */
MAP(cgroups, BPF_MAP_TYPE_CGROUP_ARRAY, 4, 4);

/* Where no helper tells: for another task, or one in a namespace below the tracer's. */
SEPARATE int id_from_above(__u64 task, bool of_process)
{
	if (!settings.scope.namespace_inode || !KNOWS(PID_NAMESPACES))
		return 0;
	if (of_process)
		task = kernel_word(task + OFFSET(TASK_GROUP_LEADER));

	__u64 pid = kernel_word(task + OFFSET(TASK_THREAD_PID));
	__u64 deepest = kernel_u32(pid + OFFSET(PID_LEVEL));

#pragma nounroll
	for (__u64 level = 1; level <= MAX_PID_NAMESPACE_LEVEL && level <= deepest; level++) {
		__u64 upid = pid + OFFSET(PID_NUMBERS) + level * OFFSET(UPID_SIZE);
		__u64 namespace = kernel_word(upid + OFFSET(UPID_NS));

		if (kernel_u32(namespace + OFFSET(PID_NAMESPACE_INUM)) ==
		    settings.scope.namespace_inode)
			return (int)kernel_u32(upid + OFFSET(UPID_NR));
	}
	return 0;
}

/* The process's ID above the thread's; 0 for a task outside the namespace. */
INLINE __u64 current_ids(__u64 global_ids)
{
	struct bpf_pidns_info info;

	if (!settings.scope.namespace_inode)
		return global_ids;
	if (bpf_get_ns_current_pid_tgid(settings.scope.namespace_device,
					settings.scope.namespace_inode, &info, sizeof(info)) == 0)
		return (__u64)info.tgid << 32 | info.pid;

	__u32 tid = id_from_above(bpf_get_current_task(), false);

	return tid ? (__u64)(__u32)id_from_above(bpf_get_current_task(), true) << 32 | tid : 0;
}

INLINE bool map_has(void *map, __u64 key)
{
	return bpf_map_lookup_elem(map, &key) != NULL;
}

/* The part of the scope that stays the same through a call. */
INLINE bool task_is_wanted(__u64 task_ids, bool by_ids)
{
	__u32 pid = task_ids >> 32;

	if (pid == settings.scope.own_pid)
		return false;
	if (!settings.scope.limits_tasks)
		return true;
	if (settings.scope.command && pid == settings.scope.command)
		return settings.is_entry_probe || READ_ONCE(control.command_started);
	if (settings.scope.only_pid && pid == settings.scope.only_pid)
		return true;
	if (by_ids && settings.scope.has_pids && map_has(&ids, pid))
		return true;
	if (by_ids && settings.scope.has_tids && map_has(&ids, ID_IS_THREAD | (__u32)task_ids))
		return true;
	return settings.scope.follows && map_has(&tasks, bpf_get_current_task());
}

SEPARATE int is_in_cgroup(void)
{
	if (!settings.scope.cgroup)
		return true;
	if (LACKS(ANCESTOR_CGROUP))
		return bpf_current_task_under_cgroup(&cgroups, 0) == 1;
#pragma nounroll
	for (int level = 0; level < MAX_CGROUP_LEVEL; level++) {
		__u64 ancestor = bpf_get_current_ancestor_cgroup_id(level);

		if (ancestor == settings.scope.cgroup)
			return true;
		if (!ancestor)
			break;
	}
	return false;
}

INLINE bool is_in_scope(__u64 task_ids)
{
	if (!task_is_wanted(task_ids, true))
		return false;
	if (!settings.scope.has_tests)
		return true;
	if (settings.scope.has_uid && (__u32)bpf_get_current_uid_gid() != settings.scope.uid)
		return false;
	if (settings.scope.has_cpus) {
		__u64 cpu = bpf_get_smp_processor_id();

		if (!(settings.scope.cpus[cpu / 64 % ABI_CPU_WORDS] >> cpu % 64 & 1))
			return false;
	}
	return !settings.scope.cgroup || is_in_cgroup();
}
