/* Where the tracer finds things in the kernel's own structures, for scope, paths and callers. */
#pragma once

#include "base/common.h"

/* X(NAME, struct, member): a member's offset, through dots; with "" the size of the struct. */
#define KERNEL_LAYOUT(X)                                                                           \
	X(TASK_GROUP_LEADER, "task_struct", "group_leader")                                        \
	X(TASK_THREAD_PID, "task_struct", "thread_pid")                                            \
	X(PID_LEVEL, "pid", "level")                                                               \
	X(PID_NUMBERS, "pid", "numbers")                                                           \
	X(UPID_SIZE, "upid", "")                                                                   \
	X(UPID_NR, "upid", "nr")                                                                   \
	X(UPID_NS, "upid", "ns")                                                                   \
	X(PID_NAMESPACE_INUM, "pid_namespace", "ns.inum")                                          \
	X(TASK_SHADOW_STACK, "task_struct", "ret_stack")                                           \
	X(TASK_SHADOW_TOP, "task_struct", "curr_ret_stack")                                        \
	X(TASK_OVERRUNS, "task_struct", "trace_overrun")                                           \
	X(TASK_FS, "task_struct", "fs")                                                            \
	X(FS_ROOT, "fs_struct", "root")                                                            \
	X(PATH_MNT, "path", "mnt")                                                                 \
	X(PATH_DENTRY, "path", "dentry")                                                           \
	X(DENTRY_PARENT, "dentry", "d_parent")                                                     \
	X(DENTRY_NAME, "dentry", "d_name.name")                                                    \
	X(DENTRY_NAME_LENGTH, "dentry", "d_name.len")                                              \
	X(DENTRY_HASHED, "dentry", "d_hash.pprev")                                                 \
	X(DENTRY_INODE, "dentry", "d_inode")                                                       \
	X(DENTRY_SB, "dentry", "d_sb")                                                             \
	X(DENTRY_OP, "dentry", "d_op")                                                             \
	X(DENTRY_DATA, "dentry", "d_fsdata")                                                       \
	X(DENTRY_OPERATIONS_DNAME, "dentry_operations", "d_dname")                                 \
	X(MOUNT_MNT, "mount", "mnt")                                                               \
	X(MOUNT_ROOT, "mount", "mnt.mnt_root")                                                     \
	X(MOUNT_PARENT, "mount", "mnt_parent")                                                     \
	X(MOUNT_MOUNTPOINT, "mount", "mnt_mountpoint")                                             \
	X(MOUNT_INSTANCE, "mount", "mnt_instance")                                                 \
	X(MOUNT_NAMESPACE, "mount", "mnt_ns")                                                      \
	X(MOUNT_NEXT, "mount", "mnt_next_for_sb")                                                  \
	X(MOUNT_SB, "mount", "mnt.mnt_sb")                                                         \
	X(SB_MAGIC, "super_block", "s_magic")                                                      \
	X(SB_MOUNTS, "super_block", "s_mounts")                                                    \
	X(INODE_NUMBER, "inode", "i_ino")                                                          \
	X(INODE_PRIVATE, "inode", "i_private")                                                     \
	X(NAMESPACE_OPS, "ns_common", "ops")                                                       \
	X(NAMESPACE_OPS_NAME, "proc_ns_operations", "name")                                        \
	X(FILE_MODE, "file", "f_mode")                                                             \
	X(FILE_INODE, "file", "f_inode")                                                           \
	X(FILE_PATH, "file", "f_path")                                                             \
	X(BACKING_USER_PATH, "backing_file", "user_path")                                          \
	X(DMA_BUFFER_NAME, "dma_buf", "name")                                                      \
	X(SHADOW_ADDRESS, "ftrace_ret_stack", "ret")                                               \
	X(SHADOW_SLOT, "ftrace_ret_stack", "retp")

enum layout_field {
#define LAYOUT_ENUMERATOR(name, type, member) LAYOUT_##name,
	KERNEL_LAYOUT(LAYOUT_ENUMERATOR)
#undef LAYOUT_ENUMERATOR
	LAYOUT_FIELDS,
};

struct kernel_layout {
	const char *build_id; /* of the kernel that these are for, or NULL */
	bool known[LAYOUT_FIELDS];
	uint32_t offsets[LAYOUT_FIELDS];
};
