/*
 * A variable's address is known once the command has mapped its file. So the command is stopped at
 * each system call until then, as a debugger would stop it. If varsnoop dies, it runs on.
 */
#include "cli/command_steps.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "cli/signals.h"

enum {
	LONGEST_START_SECONDS = 30,
	POLL_MICROSECONDS = 100,
	AT_SYSTEM_CALL = SIGTRAP | 0x80,
};

/* False if the command has ended, or if the wait is given up. Its exit status is left for later. */
static bool await_stop(pid_t pid, uint64_t deadline_ns, siginfo_t *stop)
{
	for (;; usleep(POLL_MICROSECONDS)) {
		stop->si_pid = 0;
		if (waitid(P_PID, (id_t)pid, stop, WEXITED | WSTOPPED | WNOWAIT | WNOHANG) ||
		    signals_want_stop() || clock_now_ns() > deadline_ns)
			return false;
		if (stop->si_pid)
			return stop->si_code == CLD_TRAPPED;
	}
}

static struct error *step_until_located(pid_t pid, struct tracer *tracer)
{
	const uint64_t deadline_ns = clock_now_ns() + LONGEST_START_SECONDS * NS_PER_SECOND;
	struct error *error = NULL;
	siginfo_t stop;

	while (await_stop(pid, deadline_ns, &stop)) {
		const bool is_signal = stop.si_status < NSIG;
		const bool has_execed = stop.si_status >> 8 == PTRACE_EVENT_EXEC;

		if (has_execed || (error && stop.si_status == AT_SYSTEM_CALL)) {
			error_destroy(error);
			error = tracer_locate_watches(tracer);
			if (!error)
				return NULL;
		}
		ptrace(error ? PTRACE_SYSCALL : PTRACE_CONT, pid, NULL,
		       (long)(is_signal ? stop.si_status : 0));
	}
	return error_hint(error ?: error_new("the command did not start"),
			  "COMMAND itself must be or load the program; for a process that it "
			  "starts, use -p");
}

struct error *command_release_to_watch(struct command *command, struct tracer *tracer)
{
	if (ptrace(PTRACE_SEIZE, command->pid, NULL,
		   (long)(PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)))
		return error_hint(error_system(errno, "cannot stop %s at its start to watch it",
					       command->name),
				  "start it by itself, and use -p");
	command_release(command);

	struct error *error = step_until_located(command->pid, tracer);

	error = error ?: tracer_attach_watches(tracer);
	if (error)
		kill(command->pid, SIGKILL);
	ptrace(PTRACE_DETACH, command->pid, NULL, 0L);
	return error;
}
