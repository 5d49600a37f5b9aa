/* Actions that say where, when and how often another action runs. */
#include "workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

ACTION(repeat, 2, "COUNT ACTION")
{
	for (long left = number(arguments[0]); left > 0; left--)
		run_actions(arguments + 1);
}

ACTION(forever, 1, "ACTION")
{
	for (;;)
		run_actions(arguments);
}

static void *run_thread(void *words)
{
	run_actions(words);
	return NULL;
}

ACTION(threads, 2, "COUNT ACTION: run it in that many new threads, and wait for them")
{
	pthread_t threads[256];
	long count = number(arguments[0]);

	MUST(256 - count);
	for (long i = 0; i < count; i++)
		MUST(-pthread_create(&threads[i], NULL, run_thread, arguments + 1));
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

ACTION(child, 1, "ACTION: run it in a child process, and wait for that")
{
	int status;

	if (MUST(fork()) == 0) {
		run_actions(arguments);
		_exit(0);
	}
	MUST(wait(&status));
	MUST(-status);
}

ACTION(cpu, 1, "CPU: move there")
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET((size_t)number(arguments[0]), &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

ACTION(name, 1, "COMM")
{
	MUST(prctl(PR_SET_NAME, arguments[0]));
}

ACTION(gate, 1, "FIFO: wait until something opens it for writing")
{
	close((int)MUST(open(arguments[0], O_RDONLY)));
}

ACTION(pause, 0, "")
{
	pause();
}

ACTION(exit, 1, "STATUS")
{
	exit((int)number(arguments[0]));
}

ACTION(rounds, 1, "PATH: stop; when continued, read 7 and 300 bytes of it and stop again, forever")
{
	static char bytes[300];
	int fd = (int)MUST(open(arguments[0], O_RDONLY));

	for (;;) {
		raise(SIGSTOP);
		MUST(read(fd, bytes, 7));
		MUST(read(fd, bytes, sizeof(bytes)));
	}
}
