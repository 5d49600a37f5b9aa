/*
 * A file's full name, as the current task would read it in /proc/self/fd. The kernel's own helper
 * is allowed at only a few functions, so this climbs the dentries and mounts itself, writing the
 * name backwards into the free end of the record. When that is full it starts again, so what is
 * left of a name that is too long is its beginning.
 *
 * A dentry does not say through which mount it was reached. It gets the oldest mount of its file
 * system that leads to the task's root.
 */
#pragma once

#include "loop.h"
#include "read.h"

enum {
	MAX_PATH_STEPS = 16384,
	MAX_MOUNT_CANDIDATES = 4096,
	FEW_MOUNT_CANDIDATES = 128, /* where the verifier goes through each */
	MAX_DIGITS = 20,
};

enum walk_end {
	WALK_TOO_DEEP,
	WALK_AT_TASK_ROOT,
	WALK_AT_TOP,  /* of a tree of mounts that does not pass through the task's root */
	WALK_OUTSIDE, /* at the root of a file system, and not that of the mount */
	WALK_FAULT,
};

#define PATH_FIELD(object, field) kernel_word((object) + OFFSET(field))

INLINE void enter_mount(struct path_walk *walk, __u64 mount)
{
	walk->mount = mount;
	walk->mount_root = mount ? PATH_FIELD(mount, MOUNT_ROOT) : 0;
}

/* Makes room for `length` bytes before the text so far. */
INLINE __u8 *prepend(struct scratch *scratch, __u64 length)
{
	struct path_walk *walk = &scratch->walk;

	if (walk->position < length) {
		walk->position = ABI_PATH_SIZE;
		walk->flags |= TEXT_CUT;
	}
	walk->position -= length;

	__u64 position = walk->position;

	PIN(position);
	return next_bytes(scratch) + (position & (ABI_PATH_SIZE - 1));
}

INLINE bool prepend_name(struct scratch *scratch, __u64 dentry)
{
	__u64 name = PATH_FIELD(dentry, DENTRY_NAME);
	__u64 length = (__u32)PATH_FIELD(dentry, DENTRY_NAME_LENGTH);

	PIN(length);
	if (length >= ABI_NAME_SIZE)
		return false;

	__u8 *out = prepend(scratch, length + 1);

	*out = '/';
	return bpf_probe_read_kernel(out + 1, length, (const void *)name) == 0;
}

INLINE long end_walk(struct path_walk *walk, enum walk_end end)
{
	walk->end = end;
	return 1;
}

STEP long climb(__u32 step __attribute__((unused)), struct scratch *const *shared)
{
	struct scratch *scratch = *shared;
	struct path_walk *walk = &scratch->walk;
	__u64 dentry = walk->dentry, mount = walk->mount;

	if (dentry == walk->task_dentry && mount == walk->task_mount)
		return end_walk(walk, WALK_AT_TASK_ROOT);
	if (dentry == walk->mount_root) {
		__u64 outer = PATH_FIELD(mount, MOUNT_PARENT);

		if (outer == mount)
			return end_walk(walk, mount ? WALK_AT_TOP : WALK_FAULT);
		walk->dentry = PATH_FIELD(mount, MOUNT_MOUNTPOINT);
		enter_mount(walk, outer);
		return 0;
	}
	walk->dentry = PATH_FIELD(dentry, DENTRY_PARENT);
	if (walk->dentry == dentry)
		return end_walk(walk, WALK_OUTSIDE);
	if (!walk->dentry || !prepend_name(scratch, dentry))
		return end_walk(walk, WALK_FAULT);
	return 0;
}

DEFINE_SCRATCH_LOOP(climb, 128)

/* Writes the name of `first_dentry` as seen through `mount`, and gives an enum walk_end. */
SEPARATE int walk_path(__u32 slot, __u64 mount)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return WALK_FAULT;
	scratch->walk.dentry = scratch->walk.first_dentry;
	scratch->walk.position = ABI_PATH_SIZE;
	scratch->walk.flags = 0;
	scratch->walk.end = WALK_TOO_DEEP;
	scratch->walk.first_mount = mount;
	enter_mount(&scratch->walk, mount);
	LOOP(MAX_PATH_STEPS, climb, &scratch, slot);
	return (int)scratch->walk.end;
}

/* Keeps in `oldest_mount` a mount through which the dentry leads to the task's root. */
STEP long try_mount(__u32 step __attribute__((unused)), struct scratch *const *shared)
{
	struct scratch *scratch = *shared;
	struct path_walk *walk = &scratch->walk;
	__u64 next = kernel_word(walk->candidate);

	if (!next || next == walk->list_head) {
		walk->candidate = 0;
		return 1;
	}

	__u64 mount = KNOWS(MOUNT_RING) ? next - OFFSET(MOUNT_INSTANCE) : next;

	walk->candidate = KNOWS(MOUNT_RING) ? next : mount + OFFSET(MOUNT_NEXT);
	if (PATH_FIELD(mount, MOUNT_NAMESPACE) != walk->namespace ||
	    walk_path(scratch->slot, mount) != WALK_AT_TASK_ROOT)
		return 0;
	walk->oldest_mount = mount;
	return KNOWS(MOUNT_RING);
}

/* A LOOP around that of walk_path() would take more frames than there are, without bpf_loop. */
INLINE int try_mounts(struct scratch *scratch)
{
	if (!LACKS(LOOP))
		return (int)bpf_loop(MAX_MOUNT_CANDIDATES, try_mount, &scratch, 0);

	struct scratch *const own = scratch;

	REPEAT(FEW_MOUNT_CANDIDATES, (int)try_mount(turn, &own))
	return 0;
}

/* False if there were too many mounts to find one that leads to the task's root. */
INLINE bool walk_from_dentry(struct scratch *scratch)
{
	struct path_walk *walk = &scratch->walk;

	walk->list_head = PATH_FIELD(walk->first_dentry, DENTRY_SB) + OFFSET(SB_MOUNTS);
	walk->candidate = walk->list_head;
	walk->namespace = PATH_FIELD(walk->task_mount, MOUNT_NAMESPACE);
	walk->oldest_mount = 0;
	try_mounts(scratch);

	__u64 mount = READ_ONCE(walk->oldest_mount);

	if (!mount && READ_ONCE(walk->candidate))
		return false;
	if (!mount || mount != READ_ONCE(walk->first_mount))
		walk_path(scratch->slot, mount);
	return true;
}

/*
 * A file that overlayfs or FUSE opens in a layer, to map it, has the layer's path. The task's name
 * for it follows the struct file. The flag that says so is a macro that has had two values, so the
 * rest must prove that `path` is in such a file.
 */
INLINE __u64 path_for_user(__u64 path)
{
	const __u32 backing_flags = 3U << 24;
	__u64 file = path - OFFSET(FILE_PATH);

	if (!KNOWS(BACKING_FILES) || !(kernel_u32(file + OFFSET(FILE_MODE)) & backing_flags) ||
	    PATH_FIELD(file, FILE_INODE) != PATH_FIELD(PATH_FIELD(path, PATH_DENTRY), DENTRY_INODE))
		return path;

	__u64 user_path = file + OFFSET(BACKING_USER_PATH);
	__u64 system = PATH_FIELD(PATH_FIELD(user_path, PATH_DENTRY), DENTRY_SB);
	__u64 mount = PATH_FIELD(user_path, PATH_MNT) - OFFSET(MOUNT_MNT);

	return system && system == PATH_FIELD(mount, MOUNT_SB) ? user_path : path;
}

/* A made-up name is written forwards, with `walk.position` as its length so far. */
INLINE __u8 *name_end(struct scratch *scratch)
{
	return next_bytes(scratch) + bounded(scratch->walk.position, ABI_PATH_SIZE);
}

#define APPEND(scratch, literal)                                                                   \
	(__builtin_memcpy(name_end(scratch), literal, sizeof(literal) - 1),                        \
	 (scratch)->walk.position += sizeof(literal) - 1)

/* Nothing, if there is no text at the address. */
INLINE void append_text(struct scratch *scratch, __u64 address)
{
	const long size =
		bpf_probe_read_kernel_str(name_end(scratch), ABI_NAME_SIZE, (const void *)address);

	scratch->walk.position += size > 0 ? size - 1 : 0;
}

SEPARATE int append_number(__u32 slot, __u64 number)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return 0;

	/* The digits are put together from the last, further on in the item. */
	__u8 *end = next_bytes(scratch) + ABI_PATH_SIZE;
	__u64 count = 0;

#pragma nounroll
	do {
		*(end - ++count) = '0' + number % 10;
		number /= 10;
	} while (number && count < MAX_DIGITS);
	bpf_probe_read_kernel(name_end(scratch), bounded(count, MAX_DIGITS), end - count);
	scratch->walk.position += count;
	return 0;
}

/* Pipes, sockets and the like, which are in no folder and make up their names. */
INLINE long fetch_made_up_name(struct scratch *scratch, __u64 limit, __u64 dentry)
{
	const __u64 inode = PATH_FIELD(dentry, DENTRY_INODE),
		    name = PATH_FIELD(dentry, DENTRY_NAME);
	const __u64 magic = PATH_FIELD(PATH_FIELD(dentry, DENTRY_SB), SB_MAGIC);
	long flags = 0;

	if ((magic == NSFS_MAGIC && !KNOWS(NAMESPACE_FILES)) ||
	    (magic == DMA_BUF_MAGIC && !KNOWS(DMA_BUFFERS)))
		return -STATUS_UNAVAILABLE;
	scratch->walk.position = 0;
	if (magic == PIPEFS_MAGIC) {
		APPEND(scratch, "pipe");
	} else if (magic == SOCKFS_MAGIC) {
		APPEND(scratch, "socket");
	} else if (magic == NSFS_MAGIC) {
		append_text(scratch,
			    PATH_FIELD(PATH_FIELD(PATH_FIELD(inode, INODE_PRIVATE), NAMESPACE_OPS),
				       NAMESPACE_OPS_NAME));
	} else if (magic == PID_FS_MAGIC) {
		APPEND(scratch, "anon_inode:[pidfd]");
	} else if (magic == ANON_INODE_FS_MAGIC) {
		APPEND(scratch, "anon_inode:");
		append_text(scratch, name);
	} else if (magic == FAIL_FS_MAGIC) {
		APPEND(scratch, "failfs:/");
	} else {
		APPEND(scratch, "/");
		append_text(scratch, name);
		flags = magic == DMA_BUF_MAGIC ? 0 : TEXT_DELETED;
	}
	if (magic == DMA_BUF_MAGIC) {
		APPEND(scratch, ":");
		append_text(scratch, PATH_FIELD(PATH_FIELD(dentry, DENTRY_DATA), DMA_BUFFER_NAME));
	} else if (magic == PIPEFS_MAGIC || magic == SOCKFS_MAGIC || magic == NSFS_MAGIC) {
		APPEND(scratch, ":[");
		append_number(scratch->slot, PATH_FIELD(inode, INODE_NUMBER));
		APPEND(scratch, "]");
	}
	return cut_to(READ_ONCE(scratch->walk.position), limit) | flags;
}

/* Moves the text of a walk to the start of its item. */
INLINE long finish_path(struct scratch *scratch, __u64 limit)
{
	static const char unreachable[] = "(unreachable)";
	struct path_walk *walk = &scratch->walk;
	__u32 end = READ_ONCE(walk->end);

	if (end == WALK_FAULT)
		return -STATUS_FAULT;
	if (end == WALK_TOO_DEEP)
		return TEXT_CUT;
	if (READ_ONCE(walk->position) == ABI_PATH_SIZE)
		*prepend(scratch, 1) = '/';
	if (end == WALK_OUTSIDE)
		bpf_probe_read_kernel(prepend(scratch, sizeof(unreachable) - 1),
				      sizeof(unreachable) - 1, unreachable);

	__u8 *text = prepend(scratch, 0);
	long result = cut_to(ABI_PATH_SIZE - walk->position, limit);
	__u64 length = result & TEXT_LENGTH;

	PIN(length);
	if (length > ABI_PATH_SIZE || bpf_probe_read_kernel(next_bytes(scratch), length, text))
		return -STATUS_FAULT;
	return result | walk->flags;
}

/* Of the struct path or dentry at `address`. Gives a length with flags, or a negated status. */
INLINE long fetch_path(struct scratch *scratch, __u64 limit, __u64 address, bool is_dentry)
{
	struct path_walk *walk = &scratch->walk;
	__u64 dentry = address, mount = 0;

	if (!is_dentry) {
		address = path_for_user(address);
		if (bpf_probe_read_kernel(&dentry, sizeof(dentry),
					  (const void *)(address + OFFSET(PATH_DENTRY))))
			return -STATUS_FAULT;
		if (!dentry)
			return -STATUS_NULL;
		mount = PATH_FIELD(address, PATH_MNT);
		mount -= mount ? OFFSET(MOUNT_MNT) : 0;
	}

	__u64 parent = PATH_FIELD(dentry, DENTRY_PARENT);
	__u64 operations = PATH_FIELD(dentry, DENTRY_OP);

	if (!parent)
		return -STATUS_FAULT;
	if (operations && PATH_FIELD(operations, DENTRY_OPERATIONS_DNAME) &&
	    (parent != dentry || !mount || dentry != PATH_FIELD(mount, MOUNT_ROOT)))
		return fetch_made_up_name(scratch, limit, dentry);

	__u64 root = PATH_FIELD(bpf_get_current_task(), TASK_FS) + OFFSET(FS_ROOT);

	walk->first_dentry = dentry;
	walk->task_dentry = PATH_FIELD(root, PATH_DENTRY);
	walk->task_mount = PATH_FIELD(root, PATH_MNT) - OFFSET(MOUNT_MNT);
	if (!is_dentry)
		walk_path(scratch->slot, mount);
	else if (!walk_from_dentry(scratch))
		return -STATUS_UNAVAILABLE;
	if (parent != dentry && !PATH_FIELD(dentry, DENTRY_HASHED))
		READ_ONCE(walk->flags) |= TEXT_DELETED;
	return finish_path(scratch, limit);
}
