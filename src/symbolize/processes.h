/* Which file holds a user address, for processes that may be gone by the time we ask. */
#pragma once

#include <sys/types.h>

#include "symbolize/history.h"
#include "symbolize/image.h"

/*
 * The caller sets the first two members and zeroes the rest. Until processes_watch(), only live
 * processes are known.
 */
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
/* These three do the work of the symbolizer's functions of the same names. */
void processes_let_go(struct processes *processes, const char *path);
void processes_watch(struct processes *processes, const pid_t *pids, size_t count, bool everyone);
void processes_poll(struct processes *processes);
/*
 * Finds the mapping that held a process's address at a time. False unless a file was mapped there.
 */
bool processes_find(struct processes *processes, uint32_t pid, uint64_t time_ns, uint64_t address,
		    struct mapping *found);
/* The same for any code, such as a JIT compiler's. */
bool processes_find_code(struct processes *processes, uint32_t pid, uint64_t time_ns,
			 uint64_t address, struct mapping *found);
/* The file of one of the process's mappings. It has no binary if that very file is out of reach. */
struct named_image *processes_image(struct processes *processes, uint32_t pid,
				    const struct mapping *mapping);
