/* Holds many threads at once inside a user probe that reads a string. */
#include "workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MAX_THREADS = 256,
	PAGE_BYTES = 4096,
	UNREAD_OFFSET = 4 << 20, /* far from all that a search for partitions reads */
};

static __attribute__((noinline, used)) void stalled_text(const char *text)
{
	__asm__ volatile("nop" : : "r"(text));
}

static const char *page;

/* A thread that no probe holds up waits in a fault of its own. */
static void *pass_text(void *id)
{
	void (*volatile function)(const char *) = stalled_text;

	*(volatile pid_t *)id = gettid();
	function(page);
	return *(const volatile char *)page ? id : NULL;
}

static int waits_for_disk(pid_t id)
{
	char text[128] = {0};

	snprintf(text, sizeof(text), "/proc/self/task/%d/stat", id);

	int fd = open(text, O_RDONLY);
	int is_read = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0;

	close(fd);
	return is_read && strstr(text, ") D ");
}

ACTION(stall, 3,
       "COUNT DEVICE ACTION: that many threads call stalled_text with a page of the device; when "
       "all wait for it, run the action")
{
	static volatile pid_t ids[MAX_THREADS];
	pthread_t threads[MAX_THREADS];
	long count = number(arguments[0]);

	MUST(MAX_THREADS - count);
	page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE,
		    (int)MUST(open(arguments[1], O_RDONLY)), UNREAD_OFFSET);
	for (long i = 0; i < count; i++) {
		MUST(-pthread_create(&threads[i], NULL, pass_text, (void *)&ids[i]));
		while (!waits_for_disk(ids[i]))
			sched_yield();
	}
	run_actions(arguments + 2);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}
