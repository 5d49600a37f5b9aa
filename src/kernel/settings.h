/* What this machine and this user allow. Reading it changes nothing, and mounts nothing. */
#pragma once

#include "base/memory.h"

#define KPROBES_SWITCH "kprobes/enabled" /* in debugfs */

enum lockdown {
	LOCKDOWN_UNKNOWN, /* securityfs is not mounted or cannot be read, and nothing else tells */
	LOCKDOWN_NONE,
	LOCKDOWN_INTEGRITY,
	LOCKDOWN_CONFIDENTIALITY,
};

enum {
	SETTING_UNKNOWN = -1000 /* for a number that cannot be read */
};

/* A source of perf events under /sys/bus/event_source/devices. */
struct probe_pmu {
	bool exists;
	uint32_t type;            /* for perf_event_attr.type */
	uint64_t return_flag;     /* to OR into perf_event_attr.config for a return probe */
	bool has_semaphores;      /* uprobes only */
	uint32_t semaphore_shift; /* where in perf_event_attr.config a semaphore's offset goes */
};

/* Those in effect. CAP_SYS_ADMIN stands in for the next two, but is not folded into them here. */
struct capabilities {
	bool sys_admin, bpf, perfmon, syslog, sys_resource, sys_ptrace;
};

struct kernel_settings {
	enum lockdown lockdown;
	/* From /proc/sys/kernel; each may be SETTING_UNKNOWN. */
	int kptr_restrict, perf_event_paranoid, unprivileged_bpf_disabled, ftrace_enabled;
	int perf_event_max_stack;
	struct capabilities capabilities;
	bool in_user_namespace; /* the capabilities then do not count for tracing */
	bool has_btf;           /* /sys/kernel/btf/vmlinux can be read */
	bool kprobes_are_off;   /* by their switch in debugfs, if that can be read */
	struct probe_pmu kprobe, uprobe;
};

/* A dozen small reads. */
void kernel_settings_read(struct kernel_settings *settings);
/* These two switches silence probes that are already attached. `path` is from debugfs_file(). */
bool kernel_ftrace_is_off(void);
bool kernel_kprobes_are_off(const char *path);
/* "none", "integrity", "confidentiality" or "unknown". */
const char *lockdown_name(enum lockdown lockdown);

/*
 * The path of a readable file, such as "kprobe_events" or "kprobes/blacklist", in a tracefs or
 * debugfs that is mounted already; or NULL. Never use a fixed path instead: merely looking up
 * /sys/kernel/debug/tracing mounts tracefs there.
 */
const char *tracefs_file(struct arena *arena, const char *name);
const char *debugfs_file(struct arena *arena, const char *name);
/* Whether the boot options, or else the configuration in /boot, say that nothing is preempted. */
bool kernel_booted_without_preemption(const char *release);
/* Just `kprobe.exists`. */
bool kernel_has_kprobes(void);
