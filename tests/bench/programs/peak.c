/*
 * peak COMMAND...: runs it, then writes its peak anonymous memory in KiB to standard error.
 *
 * The kernel keeps a peak only of all resident memory, mapped files included. But a process gives
 * memory back only through a system call, so looking at each of those finds the peak exactly.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static long anonymous_kib(pid_t pid)
{
	static const char key[] = "RssAnon:";
	char line[256];
	long kib = 0;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	FILE *status = fopen(line, "r");
	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status))
		if (strncmp(line, key, strlen(key)) == 0)
			kib = strtol(line + strlen(key), NULL, 10);
	fclose(status);
	return kib;
}

int main(int argc, char **argv)
{
	long peak = 0;
	int status = 0;

	if (argc < 2) {
		fputs("usage: peak COMMAND...\n", stderr);
		return 2;
	}
	pid_t child = fork();
	if (child <= 0) {
		if (child == 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execvp(argv[1], argv + 1);
		perror(argv[1]);
		return 1;
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		long now = anonymous_kib(child);
		long passed_on = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		peak = now > peak ? now : peak;
		ptrace(PTRACE_SYSCALL, child, NULL, passed_on);
	}
	fprintf(stderr, "%ld\n", peak);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
