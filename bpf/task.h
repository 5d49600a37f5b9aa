/* What a spec can ask about the current task: its IDs, its cgroup and its open files. */
#pragma once

#include "path.h"
#include "scope.h"

enum {
	MAX_CGROUP_STEPS = 4096,
	CURRENT_FOLDER = -100, /* AT_FDCWD */
};

INLINE __u32 parent_id(void)
{
	const __u64 parent = kernel_word(bpf_get_current_task() + OFFSET(TASK_PARENT));

	return settings.scope.namespace_inode ? (__u32)id_from_above(parent, true)
					      : kernel_u32(parent + OFFSET(TASK_TGID));
}

/* Only the first user namespace may trace, so the kernel's own user IDs are the tracer's. */
RUNTIME __u64 task_id(__u64 which)
{
	if (which == ID_PROCESS_KEY)
		return bpf_get_current_pid_tgid() >> 32;
	/* The idle tasks all have the ID 0. */
	if (which == ID_THREAD_KEY)
		return (__u32)bpf_get_current_pid_tgid()
			       ?: (bpf_get_smp_processor_id() + 1ULL) << 32;
	if (which == ID_PPID)
		return parent_id();
	if (which == ID_UID || which == ID_GID)
		return (__u32)(bpf_get_current_uid_gid() >> (which == ID_GID ? 32 : 0));
	return (__u32)(current_ids(bpf_get_current_pid_tgid()) >> (which == ID_PID ? 32 : 0));
}

/* The struct path of an open file, or 0. */
INLINE __u64 path_of_descriptor(__s32 descriptor)
{
	const __u64 task = bpf_get_current_task();

	if (descriptor == CURRENT_FOLDER) {
		const __u64 folders = PATH_FIELD(task, TASK_FS);

		return folders ? folders + OFFSET(FS_CURRENT) : 0;
	}

	const __u64 table = PATH_FIELD(PATH_FIELD(task, TASK_FILES), FILES_TABLE);

	if ((__u32)descriptor >= kernel_u32(table + OFFSET(TABLE_SIZE)))
		return 0;

	const __u64 file =
		kernel_word(PATH_FIELD(table, TABLE_FILES) + sizeof(file) * (__u32)descriptor);

	return file ? file + OFFSET(OPEN_FILE_PATH) : 0;
}

INLINE void go_up(struct cgroup_place *place)
{
	place->node = KNOWS(RCU_NODES) ? PATH_FIELD(place->node, NODE_RCU_PARENT)
				       : PATH_FIELD(place->node, NODE_PARENT);
	place->level--;
}

/* Climbs from the task's cgroup and from the root until the two meet. */
STEP long climb_cgroups(__u32 step __attribute__((unused)), struct scratch *const *shared)
{
	struct scratch *scratch = *shared;
	struct cgroup_walk *walk = &scratch->cgroup;

	if (walk->own.node == walk->root.node)
		return end_walk(&scratch->walk, WALK_AT_TOP);
	if (walk->root.level > walk->own.level) {
		go_up(&walk->root);
		return 0;
	}

	__u8 *name = next_bytes(scratch) + 2 * ABI_PATH_SIZE;
	__u64 size =
		bpf_probe_read_kernel_str(name, ABI_NAME_SIZE,
					  (const void *)PATH_FIELD(walk->own.node, NODE_NAME)) -
		1;

	PIN(size);
	if (size >= ABI_NAME_SIZE)
		return end_walk(&scratch->walk, WALK_FAULT);

	__u8 *out = prepend(scratch, size + 1);

	*out = '/';
	bpf_probe_read_kernel(out + 1, size, name);
	go_up(&walk->own);
	return 0;
}

DEFINE_SCRATCH_LOOP(climb_cgroups, 64)

STEP long prepend_parent(__u32 step __attribute__((unused)), struct scratch *const *shared)
{
	__builtin_memcpy(prepend(*shared, 3), "/..", 3);
	return 0;
}

DEFINE_SCRATCH_LOOP(prepend_parent, 64)

/* As the tracer would read it after "0::" in /proc/PID/cgroup. */
INLINE long fetch_cgroup(struct scratch *scratch, __u64 limit)
{
	const __u64 cgroup =
		PATH_FIELD(PATH_FIELD(bpf_get_current_task(), TASK_CGROUPS), SET_CGROUP);
	struct cgroup_walk *walk = &scratch->cgroup;

	walk->own = (struct cgroup_place){PATH_FIELD(cgroup, CGROUP_NODE),
					  kernel_u32(cgroup + OFFSET(CGROUP_LEVEL))};
	walk->root = (struct cgroup_place){settings.cgroup_root.node, settings.cgroup_root.level};
	scratch->walk.position = ABI_PATH_SIZE;
	scratch->walk.flags = 0;
	scratch->walk.end = WALK_TOO_DEEP;
	SCRATCH_LOOP(MAX_CGROUP_STEPS, climb_cgroups, scratch);
	SCRATCH_LOOP(settings.cgroup_root.level - READ_ONCE(walk->root.level), prepend_parent,
		     scratch);
	return finish_path(scratch, limit);
}
