/* What a watched variable held before a write, and what it holds after. */
#pragma once

#include "atomic.h"
#include "read.h"

enum {
	LONGEST_RACE_NS =
		250000000, /* a virtual CPU can stand still between a write and its trap */
	RACE_MARGIN_NS = 10000000,
};

/* Whether the value that it replaces is no longer `old`. */
INLINE bool store_value(struct watched *watched, __u64 old, __u64 new)
{
	if (!LACKS(ATOMICS))
		return __sync_lock_test_and_set(&watched->value, new) != old;
	if (replace(&watched->value, old, new, settings.watch_index))
		return false;
	READ_ONCE(watched->value) = new;
	return true;
}

/*
 * The trap comes after the write, so another CPU may write before this one reads. Then two hits
 * read the same value, or they overlap. By that time the first of them has been sent, so the
 * tracer marks the events from the times that are left here.
 */
INLINE void track_write(struct cell *cells, __u32 cpu)
{
	struct watched *watched = &control.watched[settings.watch_index % ABI_WATCHES];
	const __u64 old = READ_ONCE(watched->value);
	__u64 new = 0;
	const bool is_read = !read_bytes(&new, bounded(settings.watch_size, sizeof(new)),
					 watched->address, IN_EITHER);
	const bool overlaps = is_read && store_value(watched, old, new);
	const __u64 last_ns = READ_ONCE(watched->time_ns), now = bpf_ktime_get_ns();

	if (overlaps || (new == old && watched->cpu != cpu &&now - last_ns < LONGEST_RACE_NS)) {
		if (!watched->raced_from_ns)
			watched->raced_from_ns = (last_ns ?: now) - RACE_MARGIN_NS;
		watched->raced_until_ns = now + RACE_MARGIN_NS;
	}
	watched->time_ns = now;
	watched->cpu = cpu;
	cells[WATCHED_OLD] = (struct cell){old, STATUS_OK};
	cells[WATCHED_NEW] = (struct cell){new, is_read ? STATUS_OK : STATUS_FAULT};
	cells[WATCHED_BIAS] = (struct cell){watched->bias, STATUS_OK};
}
