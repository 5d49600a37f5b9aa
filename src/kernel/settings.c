#include "kernel/settings.h"

#include <linux/capability.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"

enum {
	MAX_SETTING_SIZE = 4 << 20
};

/* The text of a small file, or "". */
static const char *read_text(struct arena *arena, const char *path)
{
	CLEANUP_TEXT struct text text = {0};
	CLEANUP_ERROR struct error *error = file_read(path, MAX_SETTING_SIZE, &text);

	return error ? "" : arena_strdup(arena, text_string(&text));
}

/* A readable file in a file system of this type, wherever the mount table shows one; or NULL. */
static const char *mounted_file(struct arena *arena, const char *type, const char *name)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const char *found = NULL;
	struct mntent mount;
	char line[8192];

	while (mounts && !found && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (!equals(mount.mnt_type, type))
			continue;
		const char *path = arena_printf(arena, "%s/%s", mount.mnt_dir, name);

		if (eaccess(path, R_OK) == 0)
			found = path;
	}
	if (mounts)
		endmntent(mounts);
	return found;
}

const char *tracefs_file(struct arena *arena, const char *name)
{
	return mounted_file(arena, "tracefs", name);
}

const char *debugfs_file(struct arena *arena, const char *name)
{
	return mounted_file(arena, "debugfs", name);
}

const char *lockdown_name(enum lockdown lockdown)
{
	static const char *const names[] = {
		[LOCKDOWN_UNKNOWN] = "unknown",
		[LOCKDOWN_NONE] = "none",
		[LOCKDOWN_INTEGRITY] = "integrity",
		[LOCKDOWN_CONFIDENTIALITY] = "confidentiality",
	};

	return names[lockdown];
}

/* securityfs shows "none [integrity] confidentiality". Without it, only a boot option tells. */
static enum lockdown read_lockdown(struct arena *arena)
{
	const char *path = mounted_file(arena, "securityfs", "lockdown");
	const char *text = read_text(arena, path ? path : "/proc/cmdline");

	for (enum lockdown mode = LOCKDOWN_CONFIDENTIALITY; mode >= LOCKDOWN_NONE; mode--) {
		if (strstr(text,
			   arena_printf(arena, path ? "[%s]" : "lockdown=%s", lockdown_name(mode))))
			return mode;
	}
	return LOCKDOWN_UNKNOWN;
}

static int read_sysctl(struct arena *arena, const char *name)
{
	int64_t number;

	return file_read_number(arena_printf(arena, "/proc/sys/kernel/%s", name), &number)
		       ? (int)number
		       : SETTING_UNKNOWN;
}

static struct capabilities read_capabilities(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3] = {0};

	syscall(SYS_capget, &header, words);
	uint64_t effective = (uint64_t)words[1].effective << 32 | words[0].effective;

	return (struct capabilities){
		.sys_admin = effective >> CAP_SYS_ADMIN & 1,
		.bpf = effective >> CAP_BPF & 1,
		.perfmon = effective >> CAP_PERFMON & 1,
		.syslog = effective >> CAP_SYSLOG & 1,
		.sys_resource = effective >> CAP_SYS_RESOURCE & 1,
		.sys_ptrace = effective >> CAP_SYS_PTRACE & 1,
	};
}

/* The first user namespace maps all 4294967295 user IDs. */
static bool in_user_namespace(struct arena *arena)
{
	const char *map = "/proc/self/uid_map";

	return access(map, R_OK) == 0 && !strstr(read_text(arena, map), " 4294967295");
}

/* The first bit of a field that a PMU describes as "config:32-63". */
static bool read_field(struct arena *arena, const char *folder, const char *field, uint32_t *bit)
{
	static const char word[] = "config:";
	const char *text = read_text(arena, arena_printf(arena, "%s/format/%s", folder, field));

	*bit = starts_with(text, word) ? strtoul(text + strlen(word), NULL, 10) % 64 : 0;
	return starts_with(text, word);
}

static struct probe_pmu read_pmu(struct arena *arena, const char *name)
{
	const char *folder = arena_printf(arena, "/sys/bus/event_source/devices/%s", name);
	struct probe_pmu pmu = {0};
	uint32_t return_bit;
	int64_t type;

	if (!file_read_number(arena_printf(arena, "%s/type", folder), &type) ||
	    !read_field(arena, folder, "retprobe", &return_bit))
		return pmu;
	pmu.exists = true;
	pmu.type = (uint32_t)type;
	pmu.return_flag = UINT64_C(1) << return_bit;
	pmu.has_semaphores = read_field(arena, folder, "ref_ctr_offset", &pmu.semaphore_shift);
	return pmu;
}

bool kernel_ftrace_is_off(void)
{
	CLEANUP_ARENA struct arena arena = {0};

	return read_sysctl(&arena, "ftrace_enabled") == 0;
}

bool kernel_kprobes_are_off(const char *path)
{
	CLEANUP_ARENA struct arena arena = {0};

	return path && starts_with(read_text(&arena, path), "0");
}

bool kernel_booted_without_preemption(const char *release)
{
	CLEANUP_ARENA struct arena arena = {0};
	const char *option = strstr(read_text(&arena, "/proc/cmdline"), "preempt=");

	if (option)
		return starts_with(option, "preempt=none") ||
		       starts_with(option, "preempt=voluntary");

	const char *config = read_text(&arena, arena_printf(&arena, "/boot/config-%s", release));

	return strstr(config, "\nCONFIG_PREEMPT_NONE=y") ||
	       strstr(config, "\nCONFIG_PREEMPT_VOLUNTARY=y");
}

bool kernel_has_kprobes(void)
{
	CLEANUP_ARENA struct arena arena = {0};

	return read_pmu(&arena, "kprobe").exists;
}

void kernel_settings_read(struct kernel_settings *settings)
{
	CLEANUP_ARENA struct arena arena = {0};

	*settings = (struct kernel_settings){
		.lockdown = read_lockdown(&arena),
		.kptr_restrict = read_sysctl(&arena, "kptr_restrict"),
		.perf_event_paranoid = read_sysctl(&arena, "perf_event_paranoid"),
		.unprivileged_bpf_disabled = read_sysctl(&arena, "unprivileged_bpf_disabled"),
		.ftrace_enabled = read_sysctl(&arena, "ftrace_enabled"),
		.perf_event_max_stack = read_sysctl(&arena, "perf_event_max_stack"),
		.capabilities = read_capabilities(),
		.in_user_namespace = in_user_namespace(&arena),
		.has_btf = eaccess("/sys/kernel/btf/vmlinux", R_OK) == 0,
		.kprobes_are_off = kernel_kprobes_are_off(debugfs_file(&arena, KPROBES_SWITCH)),
		.kprobe = read_pmu(&arena, "kprobe"),
		.uprobe = read_pmu(&arena, "uprobe"),
	};
}
