/*
 * The members of the kernel's private structures that the BPF programs read. Each is named here
 * and nowhere else: the resolver, plan files and the programs all follow this list.
 */
#pragma once

/* A group serves one purpose, and is used only if every one of its offsets is known. */
enum offset_group {
	OFFSETS_FOR_COMM,
	OFFSETS_FOR_PID_NAMESPACES,
	OFFSETS_FOR_SHADOW_STACK, /* where the function graph tracer keeps return addresses */
	OFFSETS_FOR_MAPPINGS,     /* what backs a page of a program */
	OFFSETS_FOR_USERFAULTFD,
	OFFSETS_FOR_PATHS,
	OFFSETS_FOR_MOUNT_LISTS, /* a file system's mounts, which are one of the next two: */
	OFFSETS_FOR_MOUNT_RING,  /* oldest first */
	OFFSETS_FOR_MOUNT_CHAIN, /* newest first */
	OFFSETS_FOR_NAMESPACE_FILES,
	OFFSETS_FOR_DMA_BUFFERS,
	OFFSETS_FOR_BACKING_FILES,
	OFFSETS_FOR_PARENTS,
	OFFSETS_FOR_DESCRIPTORS,
	OFFSETS_FOR_CGROUPS, /* with one of the next two, for a node's parent */
	OFFSETS_FOR_PLAIN_NODES,
	OFFSETS_FOR_RCU_NODES,
	OFFSETS_FOR_SOCKETS,
	OFFSETS_FOR_IPV6,
	OFFSETS_FOR_UNIX_SOCKETS,
	OFFSETS_FOR_PACKETS,
	OFFSETS_FOR_PAGE_CACHE, /* with one of the next two */
	OFFSETS_FOR_FOLIOS,
	OFFSETS_FOR_PAGES,
	OFFSETS_FOR_MAPPING_TREE,
	OFFSETS_FOR_MODULE_LOADS,  /* with a node's parent, as for cgroups */
	OFFSETS_FOR_TASK_SOFTIRQS, /* under PREEMPT_RT */
	OFFSETS_FOR_KERNEL_STACKS,
	OFFSETS_FOR_KRETPROBES, /* where they keep return addresses */
	OFFSET_GROUPS,
};

/* X(NAME, GROUP, struct, member): a member's offset, through dots; with "" the struct's size. */
#define KERNEL_LAYOUT(X)                                                                           \
	X(TASK_COMM, COMM, "task_struct", "comm")                                                  \
	X(TASK_GROUP_LEADER, PID_NAMESPACES, "task_struct", "group_leader")                        \
	X(TASK_THREAD_PID, PID_NAMESPACES, "task_struct", "thread_pid")                            \
	X(PID_LEVEL, PID_NAMESPACES, "pid", "level")                                               \
	X(PID_NUMBERS, PID_NAMESPACES, "pid", "numbers")                                           \
	X(UPID_SIZE, PID_NAMESPACES, "upid", "")                                                   \
	X(UPID_NR, PID_NAMESPACES, "upid", "nr")                                                   \
	X(UPID_NS, PID_NAMESPACES, "upid", "ns")                                                   \
	X(PID_NAMESPACE_INUM, PID_NAMESPACES, "pid_namespace", "ns.inum")                          \
	X(TASK_SHADOW_STACK, SHADOW_STACK, "task_struct", "ret_stack")                             \
	X(TASK_SHADOW_TOP, SHADOW_STACK, "task_struct", "curr_ret_stack")                          \
	X(TASK_OVERRUNS, SHADOW_STACK, "task_struct", "trace_overrun")                             \
	X(TASK_FS, PATHS, "task_struct", "fs")                                                     \
	X(FS_ROOT, PATHS, "fs_struct", "root")                                                     \
	X(PATH_MNT, PATHS, "path", "mnt")                                                          \
	X(PATH_DENTRY, PATHS, "path", "dentry")                                                    \
	X(DENTRY_PARENT, PATHS, "dentry", "d_parent")                                              \
	X(DENTRY_NAME, PATHS, "dentry", "d_name.name")                                             \
	X(DENTRY_NAME_LENGTH, PATHS, "dentry", "d_name.len")                                       \
	X(DENTRY_HASHED, PATHS, "dentry", "d_hash.pprev")                                          \
	X(DENTRY_INODE, PATHS, "dentry", "d_inode")                                                \
	X(DENTRY_SB, PATHS, "dentry", "d_sb")                                                      \
	X(DENTRY_OP, PATHS, "dentry", "d_op")                                                      \
	X(DENTRY_DATA, DMA_BUFFERS, "dentry", "d_fsdata")                                          \
	X(DENTRY_OPERATIONS_DNAME, PATHS, "dentry_operations", "d_dname")                          \
	X(MOUNT_MNT, PATHS, "mount", "mnt")                                                        \
	X(MOUNT_ROOT, PATHS, "mount", "mnt.mnt_root")                                              \
	X(MOUNT_PARENT, PATHS, "mount", "mnt_parent")                                              \
	X(MOUNT_MOUNTPOINT, PATHS, "mount", "mnt_mountpoint")                                      \
	X(MOUNT_INSTANCE, MOUNT_RING, "mount", "mnt_instance")                                     \
	X(MOUNT_NAMESPACE, MOUNT_LISTS, "mount", "mnt_ns")                                         \
	X(MOUNT_NEXT, MOUNT_CHAIN, "mount", "mnt_next_for_sb")                                     \
	X(MOUNT_SB, BACKING_FILES, "mount", "mnt.mnt_sb")                                          \
	X(SB_MAGIC, PATHS, "super_block", "s_magic")                                               \
	X(SB_MOUNTS, MOUNT_LISTS, "super_block", "s_mounts")                                       \
	X(INODE_NUMBER, PATHS, "inode", "i_ino")                                                   \
	X(INODE_PRIVATE, NAMESPACE_FILES, "inode", "i_private")                                    \
	X(NAMESPACE_OPS, NAMESPACE_FILES, "ns_common", "ops")                                      \
	X(NAMESPACE_OPS_NAME, NAMESPACE_FILES, "proc_ns_operations", "name")                       \
	X(FILE_MODE, BACKING_FILES, "file", "f_mode")                                              \
	X(FILE_INODE, BACKING_FILES, "file", "f_inode")                                            \
	X(FILE_PATH, BACKING_FILES, "file", "f_path")                                              \
	X(BACKING_USER_PATH, BACKING_FILES, "backing_file", "user_path")                           \
	X(DMA_BUFFER_NAME, DMA_BUFFERS, "dma_buf", "name")                                         \
	X(SHADOW_ADDRESS, SHADOW_STACK, "ftrace_ret_stack", "ret")                                 \
	X(SHADOW_SLOT, SHADOW_STACK, "ftrace_ret_stack", "retp")                                   \
	X(MAPPING_FILE, MAPPINGS, "vm_area_struct", "vm_file")                                     \
	X(MAPPING_USERFAULTFD, USERFAULTFD, "vm_area_struct", "vm_userfaultfd_ctx.ctx")            \
	X(MAPPED_INODE, MAPPINGS, "file", "f_inode")                                               \
	X(INODE_SB, MAPPINGS, "inode", "i_sb")                                                     \
	X(SB_TYPE, MAPPINGS, "super_block", "s_type")                                              \
	X(FILE_SYSTEM_NAME, MAPPINGS, "file_system_type", "name")                                  \
	X(TASK_PARENT, PARENTS, "task_struct", "real_parent")                                      \
	X(TASK_TGID, PARENTS, "task_struct", "tgid")                                               \
	X(TASK_FILES, DESCRIPTORS, "task_struct", "files")                                         \
	X(FILES_TABLE, DESCRIPTORS, "files_struct", "fdt")                                         \
	X(TABLE_SIZE, DESCRIPTORS, "fdtable", "max_fds")                                           \
	X(TABLE_FILES, DESCRIPTORS, "fdtable", "fd")                                               \
	X(OPEN_FILE_PATH, DESCRIPTORS, "file", "f_path")                                           \
	X(FS_CURRENT, DESCRIPTORS, "fs_struct", "pwd")                                             \
	X(TASK_CGROUPS, CGROUPS, "task_struct", "cgroups")                                         \
	X(TASK_NAMESPACES, CGROUPS, "task_struct", "nsproxy")                                      \
	X(NAMESPACES_CGROUP, CGROUPS, "nsproxy", "cgroup_ns")                                      \
	X(CGROUP_NAMESPACE_ROOT, CGROUPS, "cgroup_namespace", "root_cset")                         \
	X(SET_CGROUP, CGROUPS, "css_set", "dfl_cgrp")                                              \
	X(CGROUP_NODE, CGROUPS, "cgroup", "kn")                                                    \
	X(CGROUP_LEVEL, CGROUPS, "cgroup", "level")                                                \
	X(MODULE_NAME, MODULE_LOADS, "module", "name")                                             \
	X(SYSFS_NAME, MODULE_LOADS, "kernfs_node", "name")                                         \
	X(NODE_NAME, CGROUPS, "kernfs_node", "name")                                               \
	X(NODE_PARENT, PLAIN_NODES, "kernfs_node", "parent")                                       \
	X(NODE_RCU_PARENT, RCU_NODES, "kernfs_node", "__parent")                                   \
	X(SOCK_FAMILY, SOCKETS, "sock_common", "skc_family")                                       \
	X(SOCK_STATE, SOCKETS, "sock_common", "skc_state")                                         \
	X(SOCK_LOCAL, SOCKETS, "sock_common", "skc_rcv_saddr")                                     \
	X(SOCK_REMOTE, SOCKETS, "sock_common", "skc_daddr")                                        \
	X(SOCK_LOCAL_PORT, SOCKETS, "sock_common", "skc_num")                                      \
	X(SOCK_REMOTE_PORT, SOCKETS, "sock_common", "skc_dport")                                   \
	X(SOCK_LOCAL6, IPV6, "sock_common", "skc_v6_rcv_saddr")                                    \
	X(SOCK_REMOTE6, IPV6, "sock_common", "skc_v6_daddr")                                       \
	X(INET_SOURCE_PORT, SOCKETS, "inet_sock", "inet_sport")                                    \
	X(UNIX_ADDRESS, UNIX_SOCKETS, "unix_sock", "addr")                                         \
	X(UNIX_PEER, UNIX_SOCKETS, "unix_sock", "peer")                                            \
	X(UNIX_ADDRESS_LENGTH, UNIX_SOCKETS, "unix_address", "len")                                \
	X(UNIX_ADDRESS_NAME, UNIX_SOCKETS, "unix_address", "name")                                 \
	X(PACKET_HEAD, PACKETS, "sk_buff", "head")                                                 \
	X(PACKET_DATA, PACKETS, "sk_buff", "data")                                                 \
	X(PACKET_TAIL, PACKETS, "sk_buff", "tail")                                                 \
	X(PACKET_LENGTH, PACKETS, "sk_buff", "len")                                                \
	X(PACKET_NETWORK, PACKETS, "sk_buff", "network_header")                                    \
	X(PACKET_PROTOCOL, PACKETS, "sk_buff", "protocol")                                         \
	X(PACKET_INTERFACE, PACKETS, "sk_buff", "skb_iif")                                         \
	X(PACKET_DEVICE, PACKETS, "sk_buff", "dev")                                                \
	X(PACKET_CONTROL, PACKETS, "sk_buff", "cb")                                                \
	X(IPV6_NEXT_HEADER, IPV6, "inet6_skb_parm", "nhoff")                                       \
	X(CACHED_START, PAGE_CACHE, "vm_area_struct", "vm_start")                                  \
	X(CACHED_FLAGS, PAGE_CACHE, "vm_area_struct", "vm_flags")                                  \
	X(CACHED_FILE, PAGE_CACHE, "vm_area_struct", "vm_file")                                    \
	X(CACHED_FIRST_PAGE, PAGE_CACHE, "vm_area_struct", "vm_pgoff")                             \
	X(CACHED_COPIES, PAGE_CACHE, "vm_area_struct", "anon_vma")                                 \
	X(CACHED_MEMORY, PAGE_CACHE, "vm_area_struct", "vm_mm")                                    \
	X(MEMORY_TABLES, PAGE_CACHE, "mm_struct", "pgd")                                           \
	X(CACHED_OPERATIONS, PAGE_CACHE, "vm_area_struct", "vm_ops")                               \
	X(CACHED_MAP_PAGES, PAGE_CACHE, "vm_operations_struct", "map_pages")                       \
	X(FILE_CACHE, PAGE_CACHE, "file", "f_mapping")                                             \
	X(CACHE_INODE, PAGE_CACHE, "address_space", "host")                                        \
	X(CACHE_PAGES, PAGE_CACHE, "address_space", "i_pages.xa_head")                             \
	X(INODE_SIZE, PAGE_CACHE, "inode", "i_size")                                               \
	X(XARRAY_NODE_SHIFT, PAGE_CACHE, "xa_node", "shift")                                       \
	X(XARRAY_NODE_SLOTS, PAGE_CACHE, "xa_node", "slots")                                       \
	X(FOLIO_CACHE, FOLIOS, "folio", "mapping")                                                 \
	X(FOLIO_INDEX, FOLIOS, "folio", "index")                                                   \
	X(PAGE_STRUCT_SIZE, PAGE_CACHE, "page", "")                                                \
	X(PAGE_OWNER, PAGES, "page", "mapping")                                                    \
	X(PAGE_INDEX, PAGES, "page", "index")                                                      \
	X(TASK_MEMORY, MAPPING_TREE, "task_struct", "mm")                                          \
	X(MEMORY_TREE, MAPPING_TREE, "mm_struct", "mm_rb.rb_node")                                 \
	X(MEMORY_LOCK, MAPPING_TREE, "mm_struct", "mmap_lock.count")                               \
	X(MEMORY_REMOVALS, MAPPING_TREE, "mm_struct", "vmacache_seqnum")                           \
	X(MAPPING_NODE, MAPPING_TREE, "vm_area_struct", "vm_rb")                                   \
	X(MAPPING_END, MAPPING_TREE, "vm_area_struct", "vm_end")                                   \
	X(TREE_LEFT, MAPPING_TREE, "rb_node", "rb_left")                                           \
	X(TREE_RIGHT, MAPPING_TREE, "rb_node", "rb_right")                                         \
	X(TASK_STACK, KERNEL_STACKS, "task_struct", "stack")                                       \
	X(TASK_KRETPROBES, KRETPROBES, "task_struct", "kretprobe_instances.first")                 \
	X(KRETPROBE_NODE, KRETPROBES, "kretprobe_instance", "llist")                               \
	X(KRETPROBE_ADDRESS, KRETPROBES, "kretprobe_instance", "ret_addr")                         \
	X(TASK_SOFTIRQS, TASK_SOFTIRQS, "task_struct", "softirq_disable_cnt")

enum layout_field {
#define LAYOUT_ENUMERATOR(name, group, type, member) LAYOUT_##name,
	KERNEL_LAYOUT(LAYOUT_ENUMERATOR)
#undef LAYOUT_ENUMERATOR
	LAYOUT_FIELDS,
};
