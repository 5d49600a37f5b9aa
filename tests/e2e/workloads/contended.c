/* Threads that get in each other's way on one CPU, with calls whose arguments prove whose they are.
 */
#include "workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	MAX_THREADS = 64,
	THREAD_SHIFT = 20,
	BURST = 4, /* calls of a real-time thread between two naps */
	NAP_MICROSECONDS = 300,
};

struct contender {
	pthread_t thread;
	long number, calls;
	bool is_real_time, seeks;
};

static __attribute__((noinline, used)) long contended_work(long id, const char *text, long again)
{
	__asm__ volatile("nop" : : "r"(id), "r"(text), "r"(again) : "memory");
	return id;
}

static void *contend(void *context)
{
	long (*volatile work)(long, const char *, long) = contended_work;
	const struct contender *contender = context;
	int fd = (int)MUST(open("/etc/passwd", O_RDONLY));
	char text[24];
	long id = gettid();

	snprintf(text, sizeof(text), "%ld", id);
	if (contender->is_real_time)
		MUST(sched_setscheduler(0, SCHED_FIFO,
					&(struct sched_param){1 + (int)contender->number}));
	for (long i = 0; i < contender->calls; i++) {
		if (contender->seeks)
			MUST(lseek(fd, contender->number << THREAD_SHIFT | i, SEEK_SET));
		else
			work(id, text, id);
		if (contender->is_real_time && i % BURST == 0)
			usleep(NAP_MICROSECONDS);
	}
	close(fd);
	return NULL;
}

ACTION(contend, 4,
       "seek|work THREADS REAL_TIME CALLS: each seeks to its number << 20 | the call's, or calls "
       "contended_work with its ID")
{
	struct contender contenders[MAX_THREADS];
	long count = number(arguments[1]);

	MUST(MAX_THREADS - count);
	for (long i = 0; i < count; i++) {
		contenders[i] =
			(struct contender){.number = i,
					   .calls = number(arguments[3]),
					   .is_real_time = i >= count - number(arguments[2]),
					   .seeks = strcmp(arguments[0], "seek") == 0};
		MUST(-pthread_create(&contenders[i].thread, NULL, contend, &contenders[i]));
	}
	for (long i = 0; i < count; i++)
		pthread_join(contenders[i].thread, NULL);
}
