/*
 * libbpf's reader maps the data twice over, so that a record never wraps. That counts twice in the
 * resident size, where the ring is the largest part; this one maps it once and copies the rare
 * record that wraps.
 */
#include "collect/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/log.h"
#include "collect/root_calls.h"

enum {
	MAX_WAIT_FDS = TRACE_MAX_TASKS + 16,
	TICK_MS = 80,
	DOZE_MS = 1000,
	WAKEUP_SHARE = 8, /* a busy tracer is woken when 1/8 of the ring is full */
	BATCH_BYTES = 256 << 10,
	RECORD_ALIGNMENT = 8,
};

static void *map_pages(int map, size_t size, int protection, size_t offset)
{
	void *pages = mmap(NULL, size, protection, MAP_SHARED, map, (off_t)offset);

	return pages == MAP_FAILED ? NULL : pages;
}

/* All slots together hold back no more than the share that wakes the tracer. */
static void wake_at(struct ring *ring, uint64_t bytes)
{
	const struct maps *maps = ring->statistics->maps;

	__atomic_store_n(&maps->control->wakeup_bytes, bytes, __ATOMIC_RELAXED);
	__atomic_store_n(&maps->control->check_bytes, bytes / maps->settings.slot_count,
			 __ATOMIC_RELAXED);
}

/* The ring reads as ready whenever it is not empty, so only its wake-ups are waited for. */
struct error *ring_open(struct ring *ring)
{
	int map = ring->statistics->maps->fds[MAP_RING];
	size_t page = (size_t)getpagesize();
	struct epoll_event wakeup = {.events = EPOLLIN | EPOLLET};

	ring->fds = xcalloc(MAX_WAIT_FDS + 1, sizeof(*ring->fds));
	ring->wakeups = epoll_create1(EPOLL_CLOEXEC);
	if (ring->wakeups < 0 || epoll_ctl(ring->wakeups, EPOLL_CTL_ADD, map, &wakeup))
		return error_system(errno, "cannot wait for the ring buffer");
	ring->size = ring->statistics->maps->settings.ring_size;
	ring->consumed = map_pages(map, page, PROT_READ | PROT_WRITE, 0);
	ring->produced = map_pages(map, page + ring->size, PROT_READ, page);
	if (!ring->consumed || !ring->produced)
		return error_hint(error_system(errno, "cannot map the ring buffer"),
				  "try a smaller --buffer");
	ring->data = (const uint8_t *)ring->produced + page;
	wake_at(ring, ring->size / WAKEUP_SHARE);
	return NULL;
}

void ring_close(struct ring *ring)
{
	size_t page = (size_t)getpagesize();

	if (!ring->fds)
		return;
	if (ring->consumed)
		munmap(ring->consumed, page);
	if (ring->produced)
		munmap(ring->produced, page + ring->size);
	cleanup_close(&ring->wakeups);
	text_deinit(&ring->joined);
	free(ring->fds);
}

/*
 * After a quiet tick any record wakes the tracer. It dozes only after another, by when a hit that
 * had not yet heard of that has ended.
 */
static int longest_wait(struct ring *ring, bool may_doze)
{
	uint64_t produced = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);

	if (produced != ring->last_produced || produced != *ring->consumed)
		ring->quiet_ticks = 0;
	ring->last_produced = produced;
	wake_at(ring, ring->quiet_ticks ? 0 : ring->size / WAKEUP_SHARE);
	/* A ring that is full already takes no record, and so would send no wake-up. */
	if (ring->has_backlog || produced - *ring->consumed >= ring->size / WAKEUP_SHARE)
		return 0;
	return may_doze && ring->quiet_ticks > 1 ? DOZE_MS : TICK_MS;
}

void ring_wait(struct ring *ring, struct pollfd *fds, size_t count, int timeout_ms, bool may_doze)
{
	__u32 *wants_wakeup = &ring->statistics->maps->control->wants_wakeup;
	struct epoll_event wakeup;

	count = SMALLER(count, MAX_WAIT_FDS);
	for (size_t i = 0; i < count; i++)
		ring->fds[i] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};
	ring->fds[count] = (struct pollfd){.fd = ring->wakeups, .events = POLLIN};
	__atomic_store_n(wants_wakeup, !ring->has_backlog, __ATOMIC_SEQ_CST);

	int longest = longest_wait(ring, may_doze);

	if (timeout_ms < 0 || timeout_ms > longest)
		timeout_ms = longest;
	if (poll(ring->fds, count + 1, timeout_ms) == 0 && timeout_ms >= TICK_MS)
		ring->quiet_ticks++;
	/* A hit may be about to send its record, so a quiet ring keeps its wake-up. */
	if (!ring->quiet_ticks)
		__atomic_store_n(wants_wakeup, false, __ATOMIC_RELAXED);
	if (ring->fds[count].revents)
		epoll_wait(ring->wakeups, &wakeup, 1, 0);
	for (size_t i = 0; i < count; i++)
		fds[i].revents = ring->fds[i].revents;
}

static __attribute__((noinline)) const void *join_wrapped(struct ring *ring, size_t offset,
							  size_t size)
{
	size_t before_end = ring->size - offset;

	ring->joined.length = 0;
	text_add_bytes(&ring->joined, ring->data + offset, before_end);
	text_add_bytes(&ring->joined, ring->data, size - before_end);
	return ring->joined.data;
}

struct taker {
	struct ring *ring;
	hit_handler *handler;
	void *context;
};

static struct event_statistics *event_of_hit(const struct ring *ring, const struct hit *hit)
{
	return &ring->statistics->events[ring->statistics->plan->sites.items[hit->site].event];
}

static void report_undecoded(struct ring *ring)
{
	if (!ring->undecoded++)
		log_warning("a record makes no sense, and counts as dropped");
}

/* Whether the hit is one of the events that --max-events counts. */
static bool is_output(const struct plan *plan, const struct hit *hit)
{
	const struct plan_site *site = &plan->sites.items[hit->site];
	const bool ends_call = hit->part == PART_END || hit->part == PART_UNFINISHED;

	if (view_follows_calls(plan->view))
		return ends_call;
	return site->role == ROLE_INNER || (ends_call && site->is_shown && !plan->aggregation);
}

static void take_part_of_call(void *context, const struct hit *hit)
{
	const struct taker *taker = context;
	struct ring *ring = taker->ring;
	const struct plan *plan = ring->statistics->plan;

	if (!hit) {
		report_undecoded(ring);
		return;
	}

	struct event_statistics *event = event_of_hit(ring, hit);
	const bool is_counted = plan->sites.items[hit->site].role == ROLE_ROOT
					? hit->part == PART_END || hit->part == PART_UNFINISHED
					: hit->part == PART_EVENT;

	event->unfinished += hit->part == PART_UNFINISHED;
	if (ring->max_events && ring->recorded >= ring->max_events) {
		event->past_limit += is_counted;
	} else if (!ring->output_is_gone && taker->handler(taker->context, hit)) {
		event->recorded += is_counted;
		ring->recorded += is_output(plan, hit);
		ring->overflow +=
			hit->part == PART_END || hit->part == PART_UNFINISHED ? hit->overflow : 0;
	} else {
		event->refused += is_counted;
		ring->output_is_gone = true;
	}
}

static struct root_reader reader_for(struct taker *taker)
{
	return (struct root_reader){taker->ring->statistics->maps, taker->ring->decoder,
				    take_part_of_call, taker};
}

static void take_record(struct ring *ring, const void *bytes, size_t size, hit_handler *handler,
			void *context)
{
	if (record_is_aside(bytes, size)) {
		if (!user_stacks_take_aside(ring->stacks, bytes, size))
			report_undecoded(ring);
		return;
	}
	if (ring->statistics->plan->view) {
		struct taker taker = {ring, handler, context};
		const struct root_reader reader = reader_for(&taker);

		root_calls_take(&reader, bytes, size);
		return;
	}

	const struct hit *hit = record_decode(ring->decoder, bytes, size);

	if (!hit) {
		report_undecoded(ring);
	} else if (!ring->output_is_gone && handler(context, hit)) {
		event_of_hit(ring, hit)->recorded++;
		ring->recorded++;
	} else {
		ring->output_is_gone = true;
	}
}

void ring_take_open_calls(struct ring *ring, hit_handler *handler, void *context)
{
	struct taker taker = {ring, handler, context};
	const struct root_reader reader = reader_for(&taker);

	root_calls_take_open(&reader);
}

void ring_drain(struct ring *ring, bool to_the_end, hit_handler *handler, void *context)
{
	uint64_t position = *ring->consumed;
	uint64_t end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);

	ring->has_backlog = !to_the_end && end - position > BATCH_BYTES;
	if (ring->has_backlog)
		end = position + BATCH_BYTES;
	while (position < end) {
		size_t offset = position & (ring->size - 1);
		const void *header = ring->data + offset;
		uint32_t size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);

		/* It is still being written. */
		if (size & BPF_RINGBUF_BUSY_BIT) {
			ring->has_backlog = false;
			break;
		}
		offset += BPF_RINGBUF_HDR_SZ;
		/* A record is discarded only when it is there to wake the tracer. */
		if (size & BPF_RINGBUF_DISCARD_BIT)
			size &= ~(uint32_t)BPF_RINGBUF_DISCARD_BIT;
		else
			take_record(ring,
				    offset + size <= ring->size ? ring->data + offset
								: join_wrapped(ring, offset, size),
				    size, handler, context);
		position += (BPF_RINGBUF_HDR_SZ + size + RECORD_ALIGNMENT - 1) &
			    -(uint32_t)RECORD_ALIGNMENT;
		__atomic_store_n(ring->consumed, position, __ATOMIC_RELEASE);
	}
}
