/* Which file holds a user address, for processes that may be gone by the time we ask. */
#pragma once

#include <sys/types.h>

#include "symbolize/history.h"
#include "symbolize/image.h"

/* Zeroed but for the first two members, it knows only of live processes. */
struct processes {
	const char *symfs;
	bool use_dwarf;
	struct history history;
	struct process_events *events; /* or NULL */
	uint64_t polled_ns;
	struct arena recent_arena;
	struct table recently_read; /* the PIDs whose mappings were read from /proc */
	uint64_t recent_since_ns;
};

void processes_deinit(struct processes *processes);
/* These three are as in symbolizer.h. */
void processes_watch(struct processes *processes, const pid_t *pids, size_t count, bool everyone);
void processes_poll(struct processes *processes);
/* False unless a file is mapped there. */
bool processes_find(struct processes *processes, uint32_t pid, uint64_t time_ns, uint64_t address,
		    struct mapping *found);
/* The file of one of the process's mappings. It has no binary if that very file is out of reach. */
struct named_image *processes_image(struct processes *processes, uint32_t pid,
				    const struct mapping *mapping);
