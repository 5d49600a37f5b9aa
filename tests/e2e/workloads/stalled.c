/* Holds many threads at once inside a user probe that reads a string. */
#include "workload.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MAX_THREADS = 256,
	PAGE_BYTES = 4096,
};

static __attribute__((noinline, used)) void stalled_text(const char *text)
{
	__asm__ volatile("nop" : : "r"(text));
}

/* A thread that no probe holds up says so with a fault of its own. */
static void *pass_text(void *page)
{
	void (*volatile function)(const char *) = stalled_text;

	function(page);
	return *(volatile char *)page ? page : NULL;
}

ACTION(stall, 1,
       "COUNT: that many threads call stalled_text, with a page that comes after the last")
{
	char *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register watch = {.range = {(unsigned long)page, PAGE_BYTES},
					.mode = UFFDIO_REGISTER_MODE_MISSING};
	pthread_t threads[MAX_THREADS];
	long count = number(arguments[0]);
	struct uffd_msg fault;

	MUST(MAX_THREADS - count);

	int faults = (int)MUST(syscall(SYS_userfaultfd, O_CLOEXEC));

	MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
	MUST(ioctl(faults, UFFDIO_REGISTER, &watch));
	for (long i = 0; i < count; i++) {
		MUST(-pthread_create(&threads[i], NULL, pass_text, page));
		MUST(read(faults, &fault, sizeof(fault)));
	}
	MUST(ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){.range = watch.range}));
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	close(faults);
}
