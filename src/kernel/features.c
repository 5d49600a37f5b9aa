#include "kernel/features.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "kernel/bpf_links.h"
#include "kernel/extensions.h"
#include "kernel/feature_probe.h"
#include "kernel/loading.h"

/* A kernel that gets as far as faulting on this has nothing against the rest of a request. */
static const char *const unreadable = (const char *)1;

static const struct feature_state available = {AVAILABILITY_YES, NULL, NULL};

void features_init(struct features *features, struct kernel *kernel)
{
	*features = (struct features){.kernel = kernel};
	kernel_settings_read(&features->settings);
	loading_prepare();
}

static struct feature_state denied(const char *cause, const char *remedy)
{
	return (struct feature_state){AVAILABILITY_DENIED, cause, remedy};
}

static struct feature_state missing(const char *cause, const char *remedy)
{
	return (struct feature_state){AVAILABILITY_MISSING, cause, remedy};
}

/* 0 or a negative errno. */
static int outcome(int fd)
{
	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

static struct feature_state explain_denial(const struct kernel_settings *settings)
{
	const struct capabilities *capabilities = &settings->capabilities;

	if (settings->in_user_namespace)
		return denied("tracing needs CAP_BPF and CAP_PERFMON outside any user namespace",
			      "run it on the host, or in a container with no user namespace");
	if (!capabilities->sys_admin && !(capabilities->bpf && capabilities->perfmon))
		return denied("tracing needs CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN",
			      "run it as root, or with those capabilities");
	/* A request that makes no sense gets this far only if nothing forbids the call itself. */
	if (loading_is_limited() && bpf_map_freeze(-1) == -EBADF && !capabilities->sys_admin)
		return denied("a security module forbids BPF, or " LOCKED_MEMORY_CAUSE,
			      LOCKED_MEMORY_REMEDY);
	return denied("a seccomp filter or a security module forbids the bpf system call",
		      "allow bpf and perf_event_open in the container's or the service's profile");
}

/* Running a raw tracepoint's program on request is the last of the things that nothing replaces. */
static struct feature_state try_oldest(void)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	CLEANUP_CLOSE int program =
		feature_probe_load(&(struct feature_probe){.type = BPF_PROG_TYPE_RAW_TRACEPOINT});

	if (program >= 0 && bpf_prog_test_run_opts(program, &run) == -ENOTSUPP)
		return missing("this kernel's BPF is too old", "use Linux 5.10 or later");
#ifndef __x86_64__
	if (!has_extension(NULL, EXTENSION_ATOMICS))
		return missing(
			"this kernel's BPF has no atomics, and this CPU needs their barriers",
			"use Linux 5.18 or later");
#endif
	return available;
}

static struct feature_state try_bpf(const struct features *features)
{
	const struct kernel_settings *settings = &features->settings;
	struct feature_probe probe = {.type = BPF_PROG_TYPE_RAW_TRACEPOINT, .reads_kernel = true};
	int reading = outcome(feature_probe_load(&probe));

	probe.reads_kernel = false;

	int plain = reading ? outcome(feature_probe_load(&probe)) : 0;

	if (settings->lockdown == LOCKDOWN_CONFIDENTIALITY || (reading == -EINVAL && !plain))
		return denied("kernel lockdown is in confidentiality mode, which forbids tracing",
			      "boot with lockdown=integrity");
	if (plain == -EPERM || plain == -EACCES)
		return explain_denial(settings);
	if (plain == -EMFILE)
		return denied("there are too many open files", "raise the limit with ulimit -n");
	if (plain)
		return missing("this kernel has no BPF tracing",
			       "use a kernel with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS");
	return try_oldest();
}

static int try_pmu(const struct probe_pmu *pmu)
{
	return outcome(pmu_open_event(&(struct pmu_probe){.pmu = pmu, .name = unreadable}));
}

static struct feature_state try_kprobe_pmu(const struct features *features)
{
	const struct kernel_settings *settings = &features->settings;

	if (!settings->kprobe.exists)
		return missing("this kernel has no kprobes: there is no kprobe PMU in /sys",
			       "use a kernel with CONFIG_KPROBES and CONFIG_KPROBE_EVENTS");
	/* A probe would attach, and never fire. */
	if (settings->kprobes_are_off)
		return denied("kprobes are switched off: kprobes/enabled in debugfs is 0",
			      "write 1 to that file");
	if (try_pmu(&settings->kprobe) == -EFAULT)
		return available;
	if (settings->perf_event_paranoid > 2 && !settings->capabilities.sys_admin)
		return denied("kernel.perf_event_paranoid is above 2, so the kprobe PMU needs "
			      "CAP_SYS_ADMIN",
			      "sysctl kernel.perf_event_paranoid=2, or run it as root");
	return denied("perf_event_open is refused, for want of CAP_PERFMON or by a seccomp filter",
		      "run it with CAP_PERFMON, and allow that system call");
}

static struct feature_state try_uprobe_pmu(const struct features *features)
{
	const struct kernel_settings *settings = &features->settings;

	if (!settings->uprobe.exists)
		return missing("this kernel has no uprobes: there is no uprobe PMU in /sys",
			       "use a kernel with CONFIG_UPROBE_EVENTS");
	if (try_pmu(&settings->uprobe) == -EFAULT)
		return available;
	if (!settings->capabilities.sys_admin)
		return denied("the uprobe PMU needs CAP_SYS_ADMIN", "run it as root");
	return denied("perf_event_open is refused by a seccomp filter or a security module",
		      "allow that system call");
}

/* A real probe would have to attach to a function, so this one looks at what a link needs. */
static struct feature_state try_fentry(const struct features *features)
{
	const struct kernel_settings *settings = &features->settings;

	if (!settings->has_btf)
		return missing(
			"fentry needs the kernel's BTF, and there is none in /sys/kernel/btf",
			"use a kernel with CONFIG_DEBUG_INFO_BTF");
	if (settings->ftrace_enabled == SETTING_UNKNOWN)
		return missing("this kernel has no function tracer for fentry",
			       "use a kernel with CONFIG_FUNCTION_TRACER");
	/* The count came with the guard that it counts for. */
	if (!has_extension(NULL, EXTENSION_MISS_COUNTS))
		return missing(
			"this kernel lets an fentry program recurse until the stack overflows",
			"use Linux 5.15 or later");
	if (!has_extension(NULL, EXTENSION_FUNC_IP))
		return missing("this kernel does not tell an fentry program its function",
			       "use Linux 5.15 or later");
#ifndef __x86_64__
	if (!kernel_has_function(features->kernel, "register_ftrace_direct"))
		return missing("this kernel's function tracer cannot call an fentry program",
			       "use Linux 6.4 or later");
#endif
	return available;
}

static int try_multi(uint32_t attach_type, const struct multi_probe *probe)
{
	CLEANUP_CLOSE int program = feature_probe_load(
		&(struct feature_probe){.type = BPF_PROG_TYPE_KPROBE, .attach_type = attach_type});

	return program < 0 ? program : outcome(link_create_multi(program, probe));
}

static struct feature_state try_kprobe_multi(const struct features *features
					     __attribute__((unused)))
{
	struct multi_probe probe = {.count = 1, .places = (const void *)unreadable};

	if (has_extension(NULL, EXTENSION_COOKIES) && has_extension(NULL, EXTENSION_FUNC_IP) &&
	    try_multi(BPF_TRACE_KPROBE_MULTI, &probe) == -EFAULT)
		return available;
	return missing("this kernel has no kprobe_multi links",
		       "use Linux 5.18 or later, with CONFIG_FPROBE");
}

/* The first kernels with these links took a PID to mean one thread; they also take a negative one.
 */
static struct feature_state try_uprobe_multi(const struct features *features
					     __attribute__((unused)))
{
	const uint64_t offset = 0;
	struct multi_probe probe = {.count = 1, .places = &offset, .path = "/"};
	bool exists = has_extension(NULL, EXTENSION_COOKIES) &&
		      try_multi(ATTACH_TYPE_UPROBE_MULTI, &probe) == -EBADF;

	probe.pid = -1;
	if (exists && try_multi(ATTACH_TYPE_UPROBE_MULTI, &probe) == -EINVAL)
		return available;
	return missing("this kernel has no uprobe_multi links that work",
		       "use Linux 6.10 or later");
}

static struct feature_state try_sleepable(const struct features *features __attribute__((unused)))
{
	if (can_look_at_mappings() &&
	    !outcome(feature_probe_load(&(struct feature_probe){.type = BPF_PROG_TYPE_KPROBE,
								.flags = BPF_F_SLEEPABLE})))
		return available;
	return missing("this kernel's uprobe programs cannot sleep", "use Linux 6.0 or later");
}

static const struct {
	const char *name;
	struct feature_state (*try)(const struct features *features);
	bool needs_bpf;
} rows[FEATURES] = {
	[FEATURE_BPF] = {"BPF tracing", try_bpf, false},
	[FEATURE_KPROBE_PMU] = {"kprobe PMU", try_kprobe_pmu, false},
	[FEATURE_FENTRY] = {"fentry links", try_fentry, true},
	[FEATURE_KPROBE_MULTI] = {"kprobe_multi links", try_kprobe_multi, true},
	[FEATURE_UPROBE_PMU] = {"uprobe PMU", try_uprobe_pmu, false},
	[FEATURE_UPROBE_MULTI] = {"uprobe_multi links", try_uprobe_multi, true},
	[FEATURE_SLEEPABLE_UPROBES] = {"sleepable uprobes", try_sleepable, true},
};

const struct feature_state *features_get(struct features *features, enum feature feature)
{
	if (rows[feature].needs_bpf &&
	    features_get(features, FEATURE_BPF)->availability != AVAILABILITY_YES)
		return &features->states[FEATURE_BPF];
	if (!features->is_tried[feature]) {
		features->states[feature] = rows[feature].try(features);
		features->is_tried[feature] = true;
	}
	return &features->states[feature];
}

const char *feature_name(enum feature feature)
{
	return rows[feature].name;
}
