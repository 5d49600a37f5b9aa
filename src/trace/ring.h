/* Waits for the ring buffer and reads it. */
#pragma once

#include "trace/record.h"
#include "trace/tally.h"

/* Set the first two members, then call ring_open(). */
struct ring {
	struct tally *tally;
	struct decoder *decoder;

	struct ring_buffer *buffer;
	int wakeups; /* an epoll descriptor, if there is a buffer */
	struct pollfd *fds;
	bool has_backlog, output_is_gone;
	uint64_t recorded, undecoded;

	/* During a drain. */
	hit_handler *handler;
	void *context;
	size_t budget; /* in bytes */
};

struct error *ring_open(struct ring *ring) MUST_CHECK;
void ring_close(struct ring *ring);
/* As tracer_wait(). */
void ring_wait(struct ring *ring, struct pollfd *fds, size_t count, int timeout_ms);
struct error *ring_drain(struct ring *ring, bool to_the_end, hit_handler *handler, void *context)
	MUST_CHECK;
