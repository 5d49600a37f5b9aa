/* The records that perf sends of what happens on each CPU, apart from any sample. */
#pragma once

#include <linux/perf_event.h>

#include "base/text.h"
#include "base/vector.h"

struct sideband_ring {
	struct perf_event_mmap_page *control;
	uint64_t last_time_ns;
};

/* Zeroed, it has no ring. */
struct sideband {
	struct arena arena;
	VECTOR(struct sideband_ring) rings;
	size_t mapping_size;
	struct text record; /* the one being read, in one piece */
};

/* It holds until the handler returns. */
struct sideband_record {
	struct perf_event_header
		*header;            /* followed by the rest, as perf_event_open(2) describes */
	uint64_t time_ns, since_ns; /* its own time, and that of its CPU's record before */
};

/*
 * Opens a ring of `size` bytes, a power of two, for each CPU. `wanted` has the bits that ask for
 * records. Gives 0 or an errno, which is ENOMEM if the memory cannot be locked. It keeps no
 * descriptor.
 */
int sideband_open(struct sideband *sideband, struct perf_event_attr wanted, size_t size);
void sideband_close(struct sideband *sideband);

typedef void sideband_handler(void *context, const struct sideband_record *record);

/*
 * Hands over what has come since the last call, a CPU at a time. Gives the fewest bytes that any
 * ring had left: the kernel reports a loss only once there is room again, and a further record.
 */
size_t sideband_drain(struct sideband *sideband, sideband_handler *handler, void *context);
