/* The COMMAND after "--": a child that waits to exec until every probe is live. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum {
	STATUS_SIGNALED = 128 /* plus the number of the signal */
};

/* The child that runs COMMAND. Zeroed, there is no command. */
struct command {
	pid_t pid;
	const char *name;
	char *path;  /* of the file that it will run */
	int channel; /* to the child, until it has exec'd */
	int pidfd;   /* readable once it has ended; -1 if the kernel has none */
	bool is_released, has_ended;
	int status; /* as a shell gives it: 128 plus the number of a fatal signal */
};

/*
 * Looks the program up and forks. Call it before anything changes the signals, limits or
 * descriptors that the command should inherit. If we die, the child goes too.
 */
struct error *command_hold(struct command *command, char *const *argv, bool output_to_stderr)
	MUST_CHECK;
void command_release(struct command *command);
/* Whether the command has ended, without waiting for it. */
bool command_has_ended(struct command *command);
/* For a command that has ended: the error if that was because exec failed. */
struct error *command_exec_error(const struct command *command) MUST_CHECK;
/* Asks a command that is still running to end. */
void command_terminate(struct command *command);
/* Gives the command a moment to end, and says so if it does not. */
void command_deinit(struct command *command);
