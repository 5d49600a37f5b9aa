#include "symbolize/process_events.h"

#include <errno.h>

#include "elf/note.h"
#include "kernel/extensions.h"
#include "kernel/sideband.h"

enum {
	/* Starting a program takes about 1 KiB. The rings share a budget, within these bounds. */
	ALL_RINGS_SIZE = 2 << 20,
	LARGEST_RING_SIZE = 256 << 10,
	SMALLEST_RING_SIZE = 64 << 10,
};

struct process_events {
	struct sideband sideband;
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

static struct error *explain(int number)
{
	if (number == EACCES || number == EPERM)
		return error_new("following processes takes CAP_SYS_ADMIN, or CAP_PERFMON with "
				 "perf_event_paranoid at 2 or less");
	if (number == ENOMEM)
		return error_new("cannot lock memory for following processes (ulimit -l)");
	return error_system(number, "the kernel will not report what processes map");
}

struct error *process_events_open(struct process_events **out)
{
	const struct perf_event_attr wanted = {.mmap = 1,
					       .mmap2 = 1,
					       .build_id =
						       has_extension(NULL, EXTENSION_MMAP_BUILD_ID),
					       .comm = 1,
					       .comm_exec = 1,
					       .task = 1};
	const size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
	size_t ring_size = LARGEST_RING_SIZE;
	struct sideband sideband = {0};

	while (ring_size > SMALLEST_RING_SIZE && ring_size * cpus > ALL_RINGS_SIZE)
		ring_size /= 2;

	int number = sideband_open(&sideband, wanted, ring_size);

	*out = NULL;
	if (number)
		return explain(number);
	*out = xcalloc(1, sizeof(**out));
	(*out)->sideband = sideband;
	return NULL;
}

void process_events_close(struct process_events *events)
{
	if (events)
		sideband_close(&events->sideband);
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
	event->path = map->path;
	if (map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		event->build_id = build_id_text(arena, map->build_id,
						SMALLER(map->build_id_size, sizeof(map->build_id)));
	else
		event->inode = map->inode;
}

/*
 * Decodes a perf record. False if it is about a single thread, or about a process outside our PID
 * namespace.
 */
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

struct draining {
	struct arena arena;
	process_event_handler *handler;
	void *context;
};

static void take_record(void *context, const struct sideband_record *record)
{
	struct draining *draining = context;
	struct process_event event = {.time_ns = record->time_ns, .since_ns = record->since_ns};

	if (decode(record->header, &draining->arena, &event))
		draining->handler(draining->context, &event);
}

void process_events_drain(struct process_events *events, process_event_handler *handler,
			  void *context)
{
	struct draining draining = {.handler = handler, .context = context};

	sideband_drain(&events->sideband, take_record, &draining);
	arena_deinit(&draining.arena);
}
