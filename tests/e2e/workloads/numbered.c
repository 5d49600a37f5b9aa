/* Calls whose arguments prove each other, a reader that checks them, and tasks that sleep. */
#include "workload.h"

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	CPU_SHIFT = 40,
	MAX_SLEEPERS = 256,
};

static long position_for(long count)
{
	return (long)((unsigned long)count * 0x9e3779b97f4a7c15 >> 1);
}

ACTION(numbered, 1, "COUNT: failing mmaps, of a size that holds the CPU and a rising number")
{
	long first = (long)sched_getcpu() << CPU_SHIFT | 1, end = first + number(arguments[0]);

	for (long count = first; count < end; count++)
		syscall(SYS_mmap, position_for(count), count, 0L, 0L, -1L, 0L);
}

ACTION(check_numbered, 1, "EVERY: read their events, pausing after so many; print how many")
{
	long every = number(arguments[0]), lines = 0, wrong = 0, last[2] = {0};
	char line[512];

	while (fgets(line, sizeof(line), stdin)) {
		const char *size = strstr(line, " count="), *position = strstr(line, " pos=");
		long count = size ? strtol(size + strlen(" count="), NULL, 10) : 0;
		long *previous = &last[count >> CPU_SHIFT & 1];

		wrong += !position || count <= *previous ||
			 strtol(position + strlen(" pos="), NULL, 10) != position_for(count);
		*previous = count;
		if (++lines % every == 0)
			usleep(100000);
	}
	printf("lines=%ld wrong=%ld\n", lines, wrong);
}

ACTION(on_both_cpus, 1, "ACTION: run it on CPUs 0 and 1 at once")
{
	for (size_t cpu = 0; cpu < 2; cpu++) {
		cpu_set_t set;

		if (MUST(fork()))
			continue;
		CPU_ZERO(&set);
		CPU_SET(cpu, &set);
		MUST(sched_setaffinity(0, sizeof(set), &set));
		run_actions(arguments);
		_exit(0);
	}
	for (int status; wait(&status) > 0;)
		MUST(-status);
}

static bool is_in_read(pid_t task)
{
	char path[64], call[8] = "";

	snprintf(path, sizeof(path), "/proc/%d/syscall", task);

	FILE *file = fopen(path, "r");

	MUST(file ? 0 : -1);
	MUST(fgets(call, sizeof(call), file) ? 0 : -1);
	fclose(file);
	return *call >= '0' && *call <= '9' && strtol(call, NULL, 10) == SYS_read;
}

/* Sleeper N asks for 7000 + N bytes. Each is woken on the other CPU, the last one first. */
ACTION(sleepers, 2, "COUNT wake|kill: have that many processes asleep in a read at once")
{
	static char buffer[8192];
	long count = number(arguments[0]);
	int pipes[MAX_SLEEPERS][2];
	pid_t sleepers[MAX_SLEEPERS];
	cpu_set_t cpus[2] = {0};

	MUST(MAX_SLEEPERS - count);
	CPU_SET(0, &cpus[0]);
	CPU_SET(1, &cpus[1]);
	for (long i = 0; i < count; i++) {
		MUST(pipe(pipes[i]));
		sleepers[i] = (pid_t)MUST(fork());
		if (!sleepers[i]) {
			MUST(sched_setaffinity(0, sizeof(cpus[0]), &cpus[0]));
			_exit(read(pipes[i][0], buffer, 7000 + (size_t)i) != i + 1);
		}
		while (!is_in_read(sleepers[i]))
			usleep(1000);
	}
	for (long i = count - 1; i >= 0; i--) {
		MUST(sched_setaffinity(sleepers[i], sizeof(cpus[1]), &cpus[1]));
		if (strcmp(arguments[1], "kill") == 0)
			MUST(kill(sleepers[i], SIGKILL));
		else
			MUST(write(pipes[i][1], buffer, (size_t)i + 1));
		MUST(waitpid(sleepers[i], NULL, 0));
	}
}
