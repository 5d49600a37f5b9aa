/* The kernel's reports of processes that start, exec, map code and exit, from perf events. */
#pragma once

#include "base/error.h"

enum process_event_kind {
	PROCESS_MAP,
	PROCESS_EXEC,
	PROCESS_FORK,
	PROCESS_EXIT,
	PROCESS_EVENTS_LOST, /* some, of any process, between `since_ns` and `time_ns` */
};

/* One report. Its strings hold until the handler returns. */
struct process_event {
	enum process_event_kind kind;
	uint32_t pid, parent;
	uint64_t time_ns, since_ns;
	/* For PROCESS_MAP. */
	uint64_t start, end, offset;
	const char *path;     /* NULL for memory that is no file's */
	const char *build_id; /* in hex; where the kernel could not read it, NULL with an `inode` */
	uint64_t inode;
};

typedef void process_event_handler(void *context, const struct process_event *event);

struct process_events;

/* Starts the reports, for every process on all CPUs. No file descriptor stays open. */
struct error *process_events_open(struct process_events **out) MUST_CHECK;
void process_events_close(struct process_events *events);
/* Hands over what has come since the last call, a CPU at a time: not in the order of time. */
void process_events_drain(struct process_events *events, process_event_handler *handler,
			  void *context);
