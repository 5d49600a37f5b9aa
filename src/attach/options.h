/* How to run a plan. Zeroed options are the defaults. */
#pragma once

#include <sys/types.h>

#include "plan/hit.h"

/* What --attach chooses among. */
enum attach_method {
	ATTACH_AUTO,
	ATTACH_PMU,       /* the kprobe or uprobe PMU */
	ATTACH_FENTRY,    /* an fentry or fexit link */
	ATTACH_MULTI,     /* a kprobe_multi or uprobe_multi link */
	ATTACH_EXITS,     /* kprobes on the instructions by which a function leaves */
	ATTACH_URETPROBE, /* a user return by a planted return address, and all else as ATTACH_AUTO
			   */
	/* Each of these is the only way to its kind of site, and so no choice. */
	ATTACH_TRACEPOINT,
	ATTACH_WATCHPOINT,
};

enum {
	TRACE_DEFAULT_BUFFER = 8 << 20,
	TRACE_DEFAULT_STACK_BUFFER = 64 << 20, /* where user stacks are copied */
	TRACE_DEFAULT_STACK = 32768,
	TRACE_MAX_STACK = 61440,
	TRACE_MIN_BUFFER = 4096,
	TRACE_MAX_BUFFER = 1 << 30,
	TRACE_DEFAULT_STRING = 4096,
	TRACE_MAX_STRING = 32768,
	TRACE_DEFAULT_KEPT_STRING = 1024,
	TRACE_DEFAULT_CALL_STRING = 512, /* under --tree and --why */
	TRACE_DEFAULT_STARTS = 262144,
	TRACE_MAX_STARTS = 1 << 26,
	TRACE_MAX_TASKS = 4096, /* in `pids` and `tids` together */
	TRACE_MAX_CPUS = 8192,
};

/*
 * Whose events. A task must be the command's or in `pids` or `tids`, if any of those is given, and
 * pass each of the other tests. The tracer's own process is always left out.
 */
struct trace_scope {
	/*
	 * A child that waits to exec until tracer_start() has returned, or 0. It counts from that
	 * exec, with its descendants. Fork it before tracer_create(), so that it holds nothing
	 * ours.
	 */
	pid_t command;
	bool command_is_alone;    /* it is not expected to start another process */
	bool system_wide;         /* `command` limits nothing */
	const pid_t *pids, *tids; /* in our PID namespace */
	size_t pid_count, tid_count;
	bool follow; /* also the tasks that those start from now on */
	bool has_uid;
	uid_t uid;        /* the real user ID */
	const char *comm; /* a glob, or NULL */
	/* A cgroup2 folder, whole or below the mount, with all under it; or NULL. */
	const char *cgroup;
	const uint32_t *cpus;
	size_t cpu_count;
};

struct trace_options {
	enum attach_method attach;
	uint64_t buffer_size; /* bytes; rounded up to a power of two */
	uint32_t string_max;
	uint32_t stack_size; /* bytes of a user stack that are copied, in whole pages */
	bool has_stack_size;
	uint64_t rate;       /* most events a second, for each event of the plan */
	uint64_t sample;     /* keep one in this many */
	uint64_t max_events; /* in all; aggregated hits count too */
	uint64_t max_starts; /* that are open at once */
	double max_overhead; /* percent of one CPU */
	struct trace_scope scope;
};

/* As --attach spells it. */
const char *attach_method_name(enum attach_method method);
