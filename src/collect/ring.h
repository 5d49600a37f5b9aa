/* Waits for the ring buffer and reads it. */
#pragma once

#include <poll.h>

#include "collect/user_stacks.h"

/* Set the first three members, then call ring_open(). */
struct ring {
	struct statistics *statistics;
	struct decoder *decoder;
	struct user_stacks *stacks;

	uint64_t *consumed, *produced; /* positions, which only grow */
	const uint8_t *data;
	size_t size;
	struct text joined; /* a record that wraps */

	struct pollfd *fds; /* NULL until it is opened */
	int wakeups;        /* an epoll descriptor */
	uint64_t last_produced, quiet_ticks;
	bool has_backlog, output_is_gone;
	uint64_t recorded, undecoded;
	uint64_t max_events; /* the limit, where the kernel cannot keep it alone; else 0 */
	uint64_t overflow;   /* entries that the holds of the calls shown had no room for */
};

struct error *ring_open(struct ring *ring) MUST_CHECK;
void ring_close(struct ring *ring);
/* As tracer_wait(). */
void ring_wait(struct ring *ring, struct pollfd *fds, size_t count, int timeout_ms, bool may_doze);
void ring_drain(struct ring *ring, bool to_the_end, hit_handler *handler, void *context);
/* After the last drain: the calls of the root that have not returned. */
void ring_take_open_calls(struct ring *ring, hit_handler *handler, void *context);
