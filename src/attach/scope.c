#include "attach/scope.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "attach/loader.h"
#include "base/file.h"
#include "base/log.h"
#include "follow.skel.h"
#include "kernel/bpf_links.h"

#define FIRST_PID_NAMESPACE_INODE 0xeffffffcU

enum {
	KERNEL_MINOR_BITS = 20,
	MAX_STATUS_SIZE = 1 << 20,
};

static struct error *find_namespace(struct scope_settings *settings, bool knows_layout)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status)) {
		if (access("/proc/self/ns", F_OK) == 0)
			return NULL; /* This kernel has only one. */
		return error_hint(error_system(errno, "cannot tell which PID namespace this is"),
				  "mount /proc");
	}
	if (status.st_ino == FIRST_PID_NAMESPACE_INODE)
		return NULL;
	settings->namespace_inode = status.st_ino;
	settings->namespace_device =
		(uint64_t)major(status.st_dev) << KERNEL_MINOR_BITS | minor(status.st_dev);
	if (!knows_layout)
		log_note("without the kernel's types, tasks in PID namespaces below this one show "
			 "as pid 0");
	return NULL;
}

/* A cgroup's ID is the inode number of its folder. 0 if `path` is not one. */
static uint64_t cgroup_id(const char *path)
{
	struct statfs system;
	struct stat status;

	if (statfs(path, &system) || system.f_type != CGROUP2_SUPER_MAGIC || stat(path, &status) ||
	    !S_ISDIR(status.st_mode))
		return 0;
	return status.st_ino;
}

/* `*path` is that of its folder. */
static struct error *find_cgroup(struct arena *arena, const char *name, __u64 *id,
				 const char **path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const char *root = NULL;

	*path = name;
	*id = name[0] == '/' ? cgroup_id(name) : 0;
	for (const struct mntent *mount; !*id && mounts && (mount = getmntent(mounts));) {
		if (equals(mount->mnt_type, "cgroup2")) {
			root = arena_strdup(arena, mount->mnt_dir);
			*id = cgroup_id(*path = arena_printf(arena, "%s/%s", root, name));
		}
	}
	if (mounts)
		endmntent(mounts);
	if (!*id)
		*id = cgroup_id(*path = name);
	if (*id)
		return NULL;
	if (!root)
		return error_new("cannot find the cgroup '%s': no cgroup2 file system is mounted",
				 name);
	return error_hint(error_new("there is no cgroup '%s'", name),
			  "name a folder under %s; /proc/PID/cgroup shows a task's", root);
}

struct error *scope_settings_init(struct settings *all, const struct trace_scope *scope)
{
	struct scope_settings *settings = &all->scope;
	CLEANUP_ARENA struct arena arena = {0};
	bool has_real_cpu = false;
	const char *path;

	if (scope->pid_count + scope->tid_count > TRACE_MAX_TASKS)
		return error_usage("at most %d processes and threads can be named",
				   TRACE_MAX_TASKS);
	TRY(find_namespace(settings, all->offsets.knows[OFFSETS_FOR_PID_NAMESPACES]));
	settings->own_pid = (uint32_t)getpid();
	settings->command = scope->system_wide ? 0 : (uint32_t)scope->command;
	settings->limits_tasks = settings->command || scope->pid_count || scope->tid_count;
	/* When the only process ends so does the trace, so its ID need not be removable. */
	if (scope->pid_count == 1 && !scope->tid_count && !scope->command && !scope->follow)
		settings->only_pid = (uint32_t)scope->pids[0];
	settings->has_pids = scope->pid_count && !settings->only_pid;
	settings->has_tids = scope->tid_count != 0;
	settings->follows = settings->command || (settings->limits_tasks && scope->follow);
	settings->follows_ids = scope->follow;
	settings->has_uid = scope->has_uid;
	settings->uid = scope->uid;
	settings->has_cpus = scope->cpu_count != 0;
	settings->has_tests = settings->has_uid || settings->has_cpus || scope->cgroup;
	for (size_t i = 0; i < scope->cpu_count; i++) {
		if (scope->cpus[i] >= 64 * ABI_CPU_WORDS)
			return error_usage("CPU numbers end at %d", 64 * ABI_CPU_WORDS - 1);
		settings->cpus[scope->cpus[i] / 64] |= 1ULL << scope->cpus[i] % 64;
		has_real_cpu |= (long)scope->cpus[i] < libbpf_num_possible_cpus();
	}
	if (settings->has_cpus && !has_real_cpu)
		return error_hint(error_new("-C names no CPU of this machine"),
				  "they are numbered from 0 to %d", libbpf_num_possible_cpus() - 1);
	return scope->cgroup ? find_cgroup(&arena, scope->cgroup, &settings->cgroup, &path) : NULL;
}

static pid_t id_at(const struct trace_scope *scope, size_t index, uint64_t *key)
{
	bool is_thread = index >= scope->pid_count;
	pid_t id = is_thread ? scope->tids[index - scope->pid_count] : scope->pids[index];

	*key = (uint32_t)id | (is_thread ? ID_IS_THREAD : 0);
	return id;
}

static struct error *enter_cgroup(const char *name, const struct maps *maps)
{
	CLEANUP_ARENA struct arena arena = {0};
	const char *path;

	TRY(find_cgroup(&arena, name, &(__u64){0}, &path));

	CLEANUP_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 ||
	    bpf_map_update_elem(maps->fds[MAP_CGROUPS], &(uint32_t){0}, &folder, BPF_ANY))
		return error_system(errno, "cannot tell the kernel which cgroup to trace");
	return NULL;
}

/* Each program's section ends with the name of its tracepoint. Gives 0 or an errno. */
static int load_and_attach(struct follow_bpf *skeleton)
{
	struct pruned_load load = {.bytes = skeleton->rodata,
				   .size = sizeof(*skeleton->rodata),
				   .variables = skeleton->maps.bss};
	const struct bpf_object_skeleton *parts = skeleton->skeleton;
	int number =
		loading_run(skeleton->skeleton,
			    &(struct adjustment){.edit = prune_to_constants, .context = &load});

	arena_deinit(&load.arena);
	for (int i = 0; !number && i < parts->prog_cnt; i++) {
		const struct bpf_program *program = *parts->progs[i].prog;

		if (!bpf_program__autoload(program))
			continue;
		*parts->progs[i].link = bpf_program__attach_raw_tracepoint(
			program, basename(bpf_program__section_name(program)));
		number = *parts->progs[i].link ? 0 : errno;
	}
	return number;
}

struct error *follower_start(struct follower *follower, const struct trace_scope *scope,
			     const struct maps *maps)
{
	const uint8_t present = true;

	for (size_t i = 0; i < scope->pid_count + scope->tid_count; i++) {
		uint64_t key;

		id_at(scope, i, &key);
		if (bpf_map_update_elem(maps->fds[MAP_IDS], &key, &present, BPF_ANY))
			return error_system(errno, "cannot tell the kernel which tasks to trace");
	}
	if (maps->settings.lacks[EXTENSION_ANCESTOR_CGROUP])
		TRY(enter_cgroup(scope->cgroup, maps));

	const struct scope_settings *settings = &maps->settings.scope;
	const bool has_roots = maps->settings.roots.is_on;

	if (!settings->follows && !settings->uprobe_pid && !has_roots)
		return NULL;

	struct follow_bpf *skeleton = follower->skeleton = follow_bpf__open();

	if (!skeleton)
		return error_system(errno, "cannot open the program that follows new tasks");
	skeleton->rodata->settings = maps->settings;
	bpf_program__set_autoload(skeleton->progs.on_exec, settings->command || has_roots);
	bpf_program__set_autoload(skeleton->progs.on_fork, settings->follows);
	bpf_program__set_autoload(skeleton->progs.on_free, settings->follows || has_roots);
	bpf_program__set_autoload(skeleton->progs.on_exit, settings->uprobe_pid != 0);
	bpf_program__set_autoload(skeleton->progs.on_new_task,
				  settings->uprobe_pid && settings->command);
	TRY(maps_share(maps, skeleton->obj));

	const int number = load_and_attach(skeleton);

	if (number)
		return error_hint(
			error_system(number, "cannot follow new tasks through the "
					     "scheduler's raw tracepoints"),
			"--system-wide does not need them, nor does -p for kernel probes");
	return NULL;
}

void follower_deinit(struct follower *follower)
{
	follow_bpf__destroy(follower->skeleton);
	follower->skeleton = NULL;
}

static void read_status(pid_t pid, struct text *status)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	error_destroy(file_read(path, MAX_STATUS_SIZE, status));
}

/* The kernel finds a process's memory through its first thread, which can end before the others. */
void scope_narrow_uprobes(struct scope_settings *settings, const struct trace_scope *scope)
{
	CLEANUP_TEXT struct text status = {0};

	if (settings->command && scope->command_is_alone && !scope->pid_count && !scope->tid_count)
		settings->uprobe_pid = settings->command;
	if (!settings->only_pid)
		return;
	read_status((pid_t)settings->only_pid, &status);
	if (!strstr(text_string(&status), "\nState:\tZ"))
		settings->uprobe_pid = settings->only_pid;
}

/* A thread that is ending has let go of its memory, or has SIGKILL pending. */
static bool thread_goes_on(pid_t tid)
{
	CLEANUP_TEXT struct text status = {0};

	read_status(tid, &status);

	const char *pending = strstr(text_string(&status), "\nSigPnd:");

	return strstr(status.data, "\nVmSize:") && pending &&
	       !(strtoull(pending + strlen("\nSigPnd:"), NULL, 16) >> (SIGKILL - 1) & 1);
}

bool process_is_ending(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *threads = opendir(path);
	bool goes_on = false;

	if (!threads)
		return true;
	for (const struct dirent *entry; !goes_on && (entry = readdir(threads));)
		goes_on = thread_goes_on((pid_t)strtol(entry->d_name, NULL, 10));
	closedir(threads);
	/* A thread that calls exec takes the first one's ID, perhaps after that was looked at. */
	return !goes_on && !thread_goes_on(pid);
}

/* A CPU skips a program in which some task is preempted, and the command has only one exec. */
static void check_exec(const struct follower *follower, const struct maps *maps)
{
	uint64_t skips = 0;

	if (!follower->skeleton || !maps->settings.scope.command ||
	    maps->control->command_started ||
	    !program_read_misses(bpf_program__fd(follower->skeleton->progs.on_exec), &skips) ||
	    !skips)
		return;
	maps->control->command_started = true;
	log_warning("the kernel did not report the command's start, so its first hits count as "
		    "filtered");
}

void follower_check(struct follower *follower, const struct trace_scope *scope,
		    const struct maps *maps)
{
	for (size_t i = 0; i < scope->pid_count + scope->tid_count; i++) {
		uint64_t key;

		if (kill(id_at(scope, i, &key), 0) && errno == ESRCH)
			bpf_map_delete_elem(maps->fds[MAP_IDS], &key);
	}
	check_exec(follower, maps);
	if (maps->control->unfollowed && !follower->has_warned_of_room) {
		log_warning(
			"more than %d tasks to follow: the hits of the newest count as filtered; "
			"-G takes any number",
			MAX_FOLLOWED_TASKS);
		follower->has_warned_of_room = true;
	}
}
