#include "trace/layout.h"

struct reading {
	const struct kernel_layout *layout; /* NULL if it is another kernel's */
	struct kernel *kernel;
	bool is_complete; /* since it was last asked */
};

static struct reading start_reading(const struct kernel_layout *layout, struct kernel *kernel)
{
	const char *running = layout->build_id ? kernel_build_id(kernel, NULL) : NULL;
	bool fits = !layout->build_id || (running && equals(running, layout->build_id));

	return (struct reading){fits ? layout : NULL, kernel, true};
}

/* A plan lacks the rows that were added after it was saved, and the kernel's BTF supplies them. */
static uint32_t offset_of(struct reading *reading, enum layout_field field)
{
	static const struct {
		const char *type, *member;
	} rows[] = {
#define LAYOUT_ROW(name, type, member) {type, member},
		KERNEL_LAYOUT(LAYOUT_ROW)
#undef LAYOUT_ROW
	};

	if (reading->layout && reading->layout->known[field])
		return reading->layout->offsets[field];

	struct btf_info *btf = reading->layout ? kernel_btf(reading->kernel) : NULL;
	uint32_t offset = 0;

	reading->is_complete &=
		btf && btf_info_offset(btf, rows[field].type, rows[field].member, &offset);
	return offset;
}

/* Whether all offsets since the last call were known. */
static bool were_known(struct reading *reading)
{
	bool is_complete = reading->is_complete;

	reading->is_complete = true;
	return is_complete;
}

static struct error *unknown_layout(const char *what)
{
	return error_hint(
		error_new("a path needs the layout of the running kernel's %s, which is not known",
			  what),
		"it comes from the kernel's BTF or DWARF: see --btf and -k");
}

void layout_graph_offsets(const struct kernel_layout *layout, struct kernel *kernel,
			  struct graph_offsets *offsets)
{
	struct reading reading = start_reading(layout, kernel);

	offsets->task_stack = offset_of(&reading, LAYOUT_TASK_SHADOW_STACK);
	offsets->task_top = offset_of(&reading, LAYOUT_TASK_SHADOW_TOP);
	offsets->task_overruns = offset_of(&reading, LAYOUT_TASK_OVERRUNS);
	offsets->entry_address = offset_of(&reading, LAYOUT_SHADOW_ADDRESS);
	offsets->entry_slot = offset_of(&reading, LAYOUT_SHADOW_SLOT);
	offsets->is_known = were_known(&reading);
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
	offsets->is_known = were_known(&reading);
}

static bool find_mount_list(struct reading *reading, struct path_offsets *offsets)
{
	offsets->mount_link = offset_of(reading, LAYOUT_MOUNT_INSTANCE);
	offsets->mounts_are_chain = !were_known(reading);
	if (offsets->mounts_are_chain)
		offsets->mount_link = offset_of(reading, LAYOUT_MOUNT_NEXT);
	offsets->sb_mounts = offset_of(reading, LAYOUT_SB_MOUNTS);
	offsets->mount_namespace = offset_of(reading, LAYOUT_MOUNT_NAMESPACE);
	return were_known(reading);
}

struct error *layout_path_offsets(const struct kernel_layout *layout, struct kernel *kernel,
				  bool of_dentries, struct path_offsets *offsets)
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
	if (!were_known(&reading))
		return unknown_layout("dentries and mounts");
	if (of_dentries && !find_mount_list(&reading, offsets))
		return error_hint(unknown_layout("lists of mounts"),
				  "a struct file or path has its own mount; :%%pd gives a dentry's "
				  "last name");

	offsets->inode_private = offset_of(&reading, LAYOUT_INODE_PRIVATE);
	offsets->namespace_ops = offset_of(&reading, LAYOUT_NAMESPACE_OPS);
	offsets->namespace_ops_name = offset_of(&reading, LAYOUT_NAMESPACE_OPS_NAME);
	offsets->knows_namespaces = were_known(&reading);

	offsets->dentry_data = offset_of(&reading, LAYOUT_DENTRY_DATA);
	offsets->dma_buffer_name = offset_of(&reading, LAYOUT_DMA_BUFFER_NAME);
	offsets->knows_dma_buffers = were_known(&reading);

	offsets->backing_user_path = offset_of(&reading, LAYOUT_BACKING_USER_PATH);
	offsets->file_mode = offset_of(&reading, LAYOUT_FILE_MODE);
	offsets->file_inode = offset_of(&reading, LAYOUT_FILE_INODE);
	offsets->file_path = offset_of(&reading, LAYOUT_FILE_PATH);
	offsets->mount_sb = offset_of(&reading, LAYOUT_MOUNT_SB);
	offsets->has_backing_files = were_known(&reading);
	return NULL;
}
