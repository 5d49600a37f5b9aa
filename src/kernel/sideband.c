#include "kernel/sideband.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

static int add_ring(struct sideband *sideband, struct perf_event_attr *attributes, int cpu)
{
	CLEANUP_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ENODEV ? 0 : errno; /* The CPU is offline. */

	/* The mapping keeps the event alive. */
	void *ring = mmap(NULL, sideband->mapping_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		return ENOMEM;
	vector_push(&sideband->arena, &sideband->rings, (struct sideband_ring){.control = ring});
	return 0;
}

int sideband_open(struct sideband *sideband, struct perf_event_attr wanted, size_t size)
{
	const int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	int number = 0;

	wanted.size = sizeof(wanted);
	wanted.type = PERF_TYPE_SOFTWARE;
	wanted.config = PERF_COUNT_SW_DUMMY;
	wanted.sample_type = PERF_SAMPLE_TIME;
	wanted.sample_id_all = wanted.exclude_kernel = wanted.use_clockid = true;
	wanted.clockid = CLOCK_MONOTONIC;
	sideband->mapping_size = (size_t)getpagesize() + size;
	for (int cpu = 0; cpu < cpus && !number; cpu++)
		number = add_ring(sideband, &wanted, cpu);
	if (number)
		sideband_close(sideband);
	return number;
}

void sideband_close(struct sideband *sideband)
{
	vector_for_each(ring, &sideband->rings)
		munmap(ring->control, sideband->mapping_size);
	text_deinit(&sideband->record);
	arena_deinit(&sideband->arena);
	*sideband = (struct sideband){0};
}

/* Copies out the record at `position`, which may wrap around the ring's end. */
static void copy_record(const struct perf_event_mmap_page *control, uint64_t position,
			struct text *record)
{
	const char *data = (const char *)control + control->data_offset;
	size_t start = position % control->data_size;
	size_t size = ((const struct perf_event_header *)(data + start))->size;
	size_t before_end = SMALLER(size, control->data_size - start);

	record->length = 0;
	text_add_bytes(record, data + start, before_end);
	text_add_bytes(record, data, size - before_end);
}

size_t sideband_drain(struct sideband *sideband, sideband_handler *handler, void *context)
{
	struct text *copy = &sideband->record;
	size_t room = SIZE_MAX;

	vector_for_each(ring, &sideband->rings) {
		struct perf_event_mmap_page *control = ring->control;
		uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);

		room = SMALLER(room, (size_t)(control->data_size - (head - control->data_tail)));
		for (uint64_t tail = control->data_tail; tail < head; tail += copy->length) {
			copy_record(control, tail, copy);

			struct sideband_record record = {.header = (void *)copy->data,
							 .since_ns = ring->last_time_ns};

			memcpy(&record.time_ns, copy->data + copy->length - sizeof(record.time_ns),
			       sizeof(record.time_ns));
			ring->last_time_ns = record.time_ns;
			handler(context, &record);
		}
		__atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
	}
	return room;
}
