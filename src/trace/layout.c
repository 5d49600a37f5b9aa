#include "trace/layout.h"

struct reading {
	const struct kernel_layout *layout;
	bool is_complete;
};

static struct reading start_reading(const struct kernel_layout *layout, struct kernel *kernel)
{
	const char *running = layout->build_id ? kernel_build_id(kernel, NULL) : NULL;

	return (struct reading){layout, !layout->build_id ||
						(running && equals(running, layout->build_id))};
}

static uint32_t offset_of(struct reading *reading, enum layout_field field)
{
	reading->is_complete &= reading->layout->known[field];
	return reading->layout->offsets[field];
}

void layout_pid_offsets(const struct kernel_layout *layout, struct kernel *kernel,
			struct pid_offsets *offsets)
{
	struct reading reading = start_reading(layout, kernel);

	offsets->task_group_leader = offset_of(&reading, LAYOUT_TASK_GROUP_LEADER);
	offsets->task_thread_pid = offset_of(&reading, LAYOUT_TASK_THREAD_PID);
	offsets->pid_level = offset_of(&reading, LAYOUT_PID_LEVEL);
	offsets->pid_numbers = offset_of(&reading, LAYOUT_PID_NUMBERS);
	offsets->upid_size = offset_of(&reading, LAYOUT_UPID_SIZE);
	offsets->upid_nr = offset_of(&reading, LAYOUT_UPID_NR);
	offsets->upid_ns = offset_of(&reading, LAYOUT_UPID_NS);
	offsets->namespace_inum = offset_of(&reading, LAYOUT_PID_NAMESPACE_INUM);
	offsets->is_known = reading.is_complete;
}

struct error *layout_path_offsets(const struct kernel_layout *layout, struct kernel *kernel,
				  struct path_offsets *offsets)
{
	struct reading reading = start_reading(layout, kernel);

	offsets->task_fs = offset_of(&reading, LAYOUT_TASK_FS);
	offsets->fs_root = offset_of(&reading, LAYOUT_FS_ROOT);
	offsets->path_mnt = offset_of(&reading, LAYOUT_PATH_MNT);
	offsets->path_dentry = offset_of(&reading, LAYOUT_PATH_DENTRY);
	offsets->dentry_parent = offset_of(&reading, LAYOUT_DENTRY_PARENT);
	offsets->dentry_name = offset_of(&reading, LAYOUT_DENTRY_NAME);
	offsets->dentry_name_length = offset_of(&reading, LAYOUT_DENTRY_NAME_LENGTH);
	offsets->dentry_hashed = offset_of(&reading, LAYOUT_DENTRY_HASHED);
	offsets->dentry_inode = offset_of(&reading, LAYOUT_DENTRY_INODE);
	offsets->dentry_sb = offset_of(&reading, LAYOUT_DENTRY_SB);
	offsets->dentry_op = offset_of(&reading, LAYOUT_DENTRY_OP);
	offsets->operations_dname = offset_of(&reading, LAYOUT_DENTRY_OPERATIONS_DNAME);
	offsets->mount_mnt = offset_of(&reading, LAYOUT_MOUNT_MNT);
	offsets->mount_root = offset_of(&reading, LAYOUT_MOUNT_ROOT);
	offsets->mount_parent = offset_of(&reading, LAYOUT_MOUNT_PARENT);
	offsets->mount_mountpoint = offset_of(&reading, LAYOUT_MOUNT_MOUNTPOINT);
	offsets->sb_magic = offset_of(&reading, LAYOUT_SB_MAGIC);
	offsets->inode_number = offset_of(&reading, LAYOUT_INODE_NUMBER);
	if (!reading.is_complete)
		return error_hint(
			error_new("a path needs the layout of the running kernel's dentries "
				  "and mounts, which is not known"),
			"it comes from the kernel's BTF or DWARF: see --btf and -k");

	offsets->sb_mounts = offset_of(&reading, LAYOUT_SB_MOUNTS);
	offsets->mount_instance = offset_of(&reading, LAYOUT_MOUNT_INSTANCE);
	offsets->mount_namespace = offset_of(&reading, LAYOUT_MOUNT_NAMESPACE);
	offsets->knows_mounts = reading.is_complete;

	reading.is_complete = true;
	offsets->inode_private = offset_of(&reading, LAYOUT_INODE_PRIVATE);
	offsets->namespace_ops = offset_of(&reading, LAYOUT_NAMESPACE_OPS);
	offsets->namespace_ops_name = offset_of(&reading, LAYOUT_NAMESPACE_OPS_NAME);
	offsets->knows_namespaces = reading.is_complete;
	return NULL;
}
