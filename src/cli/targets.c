/* Only the end of the last task matters, so they are watched one at a time, with one descriptor. */
#include "cli/targets.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

static int open_process(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

static bool task_exists(pid_t tid)
{
	return kill(tid, 0) == 0 || errno != ESRCH;
}

static struct error *check_process(pid_t pid)
{
	if (!task_exists(pid))
		return error_new("-p: there is no process %d", pid);
	CLEANUP_CLOSE int fd = open_process(pid);

	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		return error_hint(error_new("-p: %d is a thread, not a process", pid),
				  "use -t %d for that thread alone", pid);
	return NULL;
}

struct error *targets_init(struct targets *targets, const struct trace_scope *scope)
{
	*targets = (struct targets){.scope = scope, .pidfd = -1};
	for (size_t i = 0; i < scope->pid_count; i++)
		TRY(check_process(scope->pids[i]));
	for (size_t i = 0; i < scope->tid_count; i++)
		if (!task_exists(scope->tids[i]))
			return error_new("-t: there is no thread %d", scope->tids[i]);
	if (scope->pid_count)
		targets->pidfd = open_process(scope->pids[0]);
	return NULL;
}

void targets_deinit(struct targets *targets)
{
	cleanup_close(&targets->pidfd);
	targets->pidfd = -1;
}

/* A pidfd also tells of a process that has ended but that its parent has not waited for. */
static bool watched_has_ended(const struct targets *targets)
{
	if (targets->pidfd < 0)
		return !task_exists(targets->scope->pids[targets->pids_ended]);
	return poll(&(struct pollfd){.fd = targets->pidfd, .events = POLLIN}, 1, 0) > 0;
}

static bool thread_has_ended(pid_t tid)
{
	CLEANUP_CLOSE int fd = open_process(tid);

	return fd < 0 ? !task_exists(tid)
		      : poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

bool targets_have_ended(struct targets *targets)
{
	const struct trace_scope *scope = targets->scope;

	while (targets->pids_ended < scope->pid_count) {
		if (!watched_has_ended(targets))
			return false;
		targets_deinit(targets);
		if (++targets->pids_ended < scope->pid_count)
			targets->pidfd = open_process(scope->pids[targets->pids_ended]);
	}
	for (; targets->tids_ended < scope->tid_count; targets->tids_ended++)
		if (!thread_has_ended(scope->tids[targets->tids_ended]))
			return false;
	return scope->pid_count || scope->tid_count;
}
