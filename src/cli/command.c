#include "cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/signals.h"
#include "kernel/loading.h"

enum {
	GRACE_MS = 1000,
};

/* 0 if the file can be executed, else why not as an errno. */
static int check_runnable(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

/* A failed exec would be traced, and finding out only after attaching wastes the user's time. */
static struct error *look_up(struct arena *arena, const char *name, const char **path)
{
	*path = name;
	if (strchr(name, '/')) {
		int number = check_runnable(name);

		return number ? error_system(number, "cannot run %s", name) : NULL;
	}
	for (char *rest = arena_strdup(arena, getenv("PATH") ?: "/bin:/usr/bin"); rest;) {
		const char *folder = strsep(&rest, ":");

		*path = arena_printf(arena, "%s/%s", *folder ? folder : ".", name);
		if (check_runnable(*path) == 0)
			return NULL;
	}
	struct error *error = error_new("cannot run '%s': command not found", name);

	if (strchr(name, ' '))
		return error_hint(error, "give each word by itself, or use: -- sh -c '%s'", name);
	if (*name && check_runnable(name) == 0)
		return error_hint(error, "did you mean ./%s?", name);
	return error;
}

/* The channel closes without a byte if varsnoop fails or dies first. */
static _Noreturn void wait_and_exec(int channel, const char *path, char *const *argv,
				    bool output_to_stderr)
{
	char go;

	if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1)
		_exit(ERROR_FAILURE);
	if (output_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	loading_restore_limit();
	execvp(path, argv);
	int number = errno;

	send(channel, &number, sizeof(number), MSG_NOSIGNAL);
	_exit(ERROR_FAILURE);
}

struct error *command_hold(struct command *command, char *const *argv, bool output_to_stderr)
{
	CLEANUP_ARENA struct arena arena = {0};
	const char *path;
	int ends[2];

	TRY(look_up(&arena, argv[0], &path));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_system(errno, "cannot start %s", argv[0]);
	pid_t pid = fork();
	int number = errno;

	if (pid == 0) {
		close(ends[0]);
		wait_and_exec(ends[1], path, argv, output_to_stderr);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return error_system(number, "cannot start %s", argv[0]);
	}
	signal(SIGCHLD, SIG_DFL); /* were it ignored, the kernel would throw the status away */
	*command = (struct command){
		.pid = pid,
		.name = argv[0],
		.path = xstrdup(path),
		.channel = ends[0],
		.pidfd = (int)syscall(SYS_pidfd_open, pid, 0),
	};
	return NULL;
}

void command_release(struct command *command)
{
	if (!command->pid)
		return;
	send(command->channel, "", 1, MSG_NOSIGNAL);
	command->is_released = true;
	signals_set_dependent(command->pid);
}

bool command_has_ended(struct command *command)
{
	int status;

	if (command->pid && !command->has_ended && waitpid(command->pid, &status, WNOHANG) > 0) {
		signals_set_dependent(0);
		command->has_ended = true;
		command->status = WIFEXITED(status) ? WEXITSTATUS(status)
						    : STATUS_SIGNALED + WTERMSIG(status);
	}
	return command->has_ended;
}

struct error *command_exec_error(const struct command *command)
{
	int number;

	if (!command->has_ended ||
	    recv(command->channel, &number, sizeof(number), MSG_DONTWAIT) != sizeof(number))
		return NULL;
	struct error *error = error_system(number, "cannot run %s", command->name);

	if (number == ENOENT)
		error_hint(error, "the interpreter that it names may be missing");
	return error;
}

void command_terminate(struct command *command)
{
	if (command->is_released && !command_has_ended(command))
		kill(command->pid, SIGTERM);
}

void command_deinit(struct command *command)
{
	free(command->path);
	if (!command->pid)
		return;
	close(command->channel);
	if (!command_has_ended(command) && !signals_want_haste())
		poll(&(struct pollfd){.fd = command->pidfd, .events = POLLIN}, 1, GRACE_MS);
	if (command->is_released && !command_has_ended(command))
		log_note("%s (PID %d) is still running after SIGTERM", command->name, command->pid);
	cleanup_close(&command->pidfd);
	*command = (struct command){0};
}
