#include "trace/ring.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>

#include "base/log.h"

enum {
	TICK_MS = 80,
	BATCH_BYTES = 256 << 10,
};

static int take_record(void *context, void *bytes, size_t size)
{
	struct ring *ring = context;
	struct hit hit;

	if (!record_decode(ring->decoder, bytes, size, &hit)) {
		if (!ring->undecoded++)
			log_warning("a record of %zu bytes makes no sense, and counts as dropped",
				    size);
	} else if (!ring->output_is_gone && ring->handler(ring->context, &hit)) {
		ring->tally->events[ring->tally->plan->sites.items[hit.site].event].recorded++;
		ring->recorded++;
	} else {
		ring->output_is_gone = true;
	}
	if (size >= ring->budget)
		return -EAGAIN; /* The only way to make libbpf pause while records keep coming. */
	ring->budget -= size;
	return 0;
}

/* The ring reads as ready whenever it is not empty, so only its wake-ups are waited for. */
struct error *ring_open(struct ring *ring)
{
	int map = ring->tally->maps->fds[MAP_RING];
	struct epoll_event wakeup = {.events = EPOLLIN | EPOLLET};

	ring->buffer = ring_buffer__new(map, take_record, ring, NULL);
	if (!ring->buffer)
		return error_hint(error_system(errno, "cannot map the ring buffer"),
				  "try a smaller --buffer");
	ring->fds = xcalloc(TRACER_MAX_WAIT_FDS + 1, sizeof(*ring->fds));
	ring->wakeups = epoll_create1(EPOLL_CLOEXEC);
	if (ring->wakeups < 0 || epoll_ctl(ring->wakeups, EPOLL_CTL_ADD, map, &wakeup))
		return error_system(errno, "cannot wait for the ring buffer");
	return NULL;
}

void ring_close(struct ring *ring)
{
	if (!ring->buffer)
		return;
	ring_buffer__free(ring->buffer);
	cleanup_close(&ring->wakeups);
	free(ring->fds);
}

void ring_wait(struct ring *ring, struct pollfd *fds, size_t count, int timeout_ms)
{
	__u32 *wants_wakeup = &ring->tally->maps->control->wants_wakeup;
	struct epoll_event wakeup;

	count = SMALLER(count, TRACER_MAX_WAIT_FDS);
	for (size_t i = 0; i < count; i++)
		ring->fds[i] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};
	ring->fds[count] = (struct pollfd){.fd = ring->wakeups, .events = POLLIN};
	if (timeout_ms < 0 || timeout_ms > TICK_MS)
		timeout_ms = TICK_MS;
	__atomic_store_n(wants_wakeup, !ring->has_backlog, __ATOMIC_SEQ_CST);
	poll(ring->fds, count + 1, ring->has_backlog ? 0 : timeout_ms);
	__atomic_store_n(wants_wakeup, false, __ATOMIC_RELAXED);
	if (ring->fds[count].revents)
		epoll_wait(ring->wakeups, &wakeup, 1, 0);
	for (size_t i = 0; i < count; i++)
		fds[i].revents = ring->fds[i].revents;
}

struct error *ring_drain(struct ring *ring, bool to_the_end, hit_handler *handler, void *context)
{
	ring->handler = handler;
	ring->context = context;
	ring->budget = to_the_end ? SIZE_MAX : BATCH_BYTES;

	int result = ring_buffer__consume(ring->buffer);

	ring->has_backlog = result == -EAGAIN;
	if (result < 0 && !ring->has_backlog)
		return error_system(-result, "cannot read the ring buffer");
	return NULL;
}
