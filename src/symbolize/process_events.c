#include "symbolize/process_events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/vector.h"
#include "elf/note.h"

enum {
	/* Starting a program takes about 1 KiB. The rings share a budget, within these bounds. */
	ALL_RINGS_SIZE = 2 << 20,
	LARGEST_RING_SIZE = 256 << 10,
	SMALLEST_RING_SIZE = 64 << 10,
};

struct ring {
	struct perf_event_mmap_page *control;
	uint64_t last_time_ns;
};

struct process_events {
	struct arena arena;
	VECTOR(struct ring) rings;
	size_t mapping_size;
	struct text record; /* the one being read, in one piece */
};

/* The records' layouts, from perf_event_open(2). Each ends with its time. */
struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent, tid, parent_tid;
};

struct map_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	union {
		struct {
			uint64_t device, inode, generation;
		};
		struct {
			uint8_t build_id_size, reserved[3], build_id[20];
		};
	};
	uint32_t protection, flags;
	char path[];
};

static int open_event(int cpu)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.mmap = 1,
		.mmap2 = 1,
		.build_id = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	return (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct error *add_ring(struct process_events *events, int cpu)
{
	CLEANUP_CLOSE int fd = open_event(cpu);

	if (fd < 0 && errno == ENODEV) /* the CPU is offline */
		return NULL;
	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return error_new("following processes takes CAP_SYS_ADMIN, or CAP_PERFMON with "
				 "perf_event_paranoid at 2 or less");
	if (fd < 0)
		return error_system(errno, "the kernel will not report what processes map");
	/* The mapping keeps the event alive. */
	void *ring = mmap(NULL, events->mapping_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		return error_system(errno,
				    "cannot lock memory for following processes (ulimit -l)");
	vector_push(&events->arena, &events->rings, (struct ring){.control = ring});
	return NULL;
}

struct error *process_events_open(struct process_events **out)
{
	struct process_events *events = xcalloc(1, sizeof(*events));
	const int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	size_t ring_size = LARGEST_RING_SIZE;
	struct error *error = NULL;

	while (ring_size > SMALLEST_RING_SIZE && ring_size * (size_t)cpus > ALL_RINGS_SIZE)
		ring_size /= 2;
	events->mapping_size = (size_t)getpagesize() + ring_size;
	for (int cpu = 0; cpu < cpus && !error; cpu++)
		error = add_ring(events, cpu);
	if (error)
		process_events_close(events);
	*out = error ? NULL : events;
	return error;
}

void process_events_close(struct process_events *events)
{
	if (!events)
		return;
	vector_for_each(ring, &events->rings)
		munmap(ring->control, events->mapping_size);
	text_deinit(&events->record);
	arena_deinit(&events->arena);
	free(events);
}

static void decode_map(struct map_record *map, struct arena *arena, struct process_event *event)
{
	static const char deleted[] = " (deleted)";

	event->kind = PROCESS_MAP;
	event->start = map->start;
	event->end = map->start + map->size;
	event->offset = map->offset;
	if (ends_with(map->path, deleted))
		map->path[strlen(map->path) - strlen(deleted)] = '\0';
	if (map->path[0] == '/' && map->path[1] != '/')
		event->path = map->path;
	if (map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		event->build_id = build_id_text(arena, map->build_id,
						SMALLER(map->build_id_size, sizeof(map->build_id)));
	else
		event->inode = map->inode;
}

/* False for a record that says nothing of a whole process, or of one that we can see. */
static bool decode(void *record, struct arena *arena, struct process_event *event)
{
	const struct task_record *task = record;

	event->pid = task->pid;
	switch (task->header.type) {
	case PERF_RECORD_MMAP2:
		decode_map(record, arena, event);
		return task->pid;
	case PERF_RECORD_COMM:
		event->kind = PROCESS_EXEC;
		return task->pid && task->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event->kind = task->header.type == PERF_RECORD_FORK ? PROCESS_FORK : PROCESS_EXIT;
		event->parent = task->parent;
		return task->pid && task->pid == task->tid;
	case PERF_RECORD_LOST:
		event->kind = PROCESS_EVENTS_LOST;
		return true;
	default:
		return false;
	}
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

void process_events_drain(struct process_events *events, process_event_handler *handler,
			  void *context)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct text *record = &events->record;

	vector_for_each(ring, &events->rings) {
		uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

		for (uint64_t tail = ring->control->data_tail; tail < head;
		     tail += record->length) {
			struct process_event event = {.since_ns = ring->last_time_ns};

			copy_record(ring->control, tail, record);
			memcpy(&event.time_ns,
			       record->data + record->length - sizeof(event.time_ns),
			       sizeof(event.time_ns));
			ring->last_time_ns = event.time_ns;
			if (decode(record->data, &scratch, &event))
				handler(context, &event);
		}
		__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
	}
}
