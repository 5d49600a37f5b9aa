/* --sample, --rate and --max-events. */
#pragma once

#include "atomic.h"

enum {
	WINDOW_SHIFT = 20,
	WINDOW_LENGTH = 954, /* a second, rounded up */
	WINDOW_TRIES = 4,
};

/* A window opens with the first hit after the last one has closed. */
INLINE bool is_within_rate(struct limits *limits, __u32 event, __u64 time_ns)
{
	__u32 now = time_ns >> WINDOW_SHIFT;

	for (int i = 0; i < WINDOW_TRIES; i++) {
		__u64 window = READ_ONCE(limits->window);
		/* Another CPU may have opened it just after `now`. */
		__u32 distance = now - (__u32)(window >> 32) + WINDOW_LENGTH;

		if (window && distance < 2 * WINDOW_LENGTH)
			return (__u32)window < settings.rate &&
			       (__u32)count_up(&limits->window, event) < settings.rate;
		if (replace(&limits->window, window, (__u64)now << 32 | 1, event))
			return true;
	}
	return false;
}

/* A hit that is dropped does not use up one of --max-events. */
INLINE void take_back_admission(void)
{
	if (settings.max_events)
		__sync_fetch_and_add(&control.admitted, -1);
}

/* Whether the limits let a hit through. Under --rate it gives the hit its time. */
INLINE bool admit(struct scratch *scratch, __u32 event)
{
	struct limits *limits = array_at(&event_limits, event);

	if (!limits)
		return true;
	if (settings.sample && count_up(&limits->sampled, event) % settings.sample)
		return false;
	if (settings.rate && !is_timed_first())
		scratch->header.time_ns = bpf_ktime_get_ns();
	if (settings.rate && !is_within_rate(limits, event, scratch->header.time_ns))
		return false;
	if (settings.max_events && count_up(&control.admitted, 0) >= settings.max_events) {
		take_back_admission();
		return false;
	}
	return true;
}
