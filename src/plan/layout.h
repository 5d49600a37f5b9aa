/* Where the tracer finds things in the kernel's own structures, for scope and for paths. */
#pragma once

#include "base/common.h"

/* X(NAME, struct, member): a member's offset, through dots; with "" the size of the struct. */
#define KERNEL_LAYOUT(X)                                                                           \
	X(TASK_PID, "task_struct", "pid")                                                          \
	X(TASK_TGID, "task_struct", "tgid")                                                        \
	X(TASK_GROUP_LEADER, "task_struct", "group_leader")                                        \
	X(TASK_THREAD_PID, "task_struct", "thread_pid")                                            \
	X(PID_LEVEL, "pid", "level")                                                               \
	X(PID_NUMBERS, "pid", "numbers")                                                           \
	X(UPID_SIZE, "upid", "")                                                                   \
	X(UPID_NR, "upid", "nr")                                                                   \
	X(UPID_NS, "upid", "ns")                                                                   \
	X(PID_NAMESPACE_INUM, "pid_namespace", "ns.inum")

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
