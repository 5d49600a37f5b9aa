/* Puts a finished record into the ring. */
#pragma once

#include "loop.h"

enum {
	RING_RETRIES = 1 << 22,
	NESTED_RING_RETRIES = 1 << 8,
	RETRY_WIDTH = 48,
	RETRY_ROUNDS = 96,
};

/*
 * Waking the tracer costs more than a hit, so a busy one sleeps on a timer until the ring fills.
 * Even asking how full it is costs, so a slot asks only when it has written a fair amount since it
 * last did.
 */
INLINE __u64 wakeup_flags(struct scratch *scratch, __u64 size)
{
	scratch->unchecked += size;
	if (LIKELY(scratch->unchecked < READ_ONCE(control.check_bytes)))
		return BPF_RB_NO_WAKEUP;
	scratch->unchecked = 0;
	if (!READ_ONCE(control.wants_wakeup) ||
	    bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < READ_ONCE(control.wakeup_bytes))
		return BPF_RB_NO_WAKEUP;

	__u64 flags = BPF_RB_FORCE_WAKEUP;

	PIN(flags);
	return flags;
}

INLINE bool write_record(struct scratch *scratch)
{
	__u64 size = sizeof(scratch->header) + scratch->used;
	__u64 flags = wakeup_flags(scratch, size);

	PIN(size);
	if (UNLIKELY(size > sizeof(scratch->header) + settings.contents_room ||
		     bpf_ringbuf_output(&ring, &scratch->header, size, flags)))
		return false;
	if (UNLIKELY(flags == BPF_RB_FORCE_WAKEUP))
		control.wants_wakeup = false;
	return true;
}

STEP long write_again(__u32 attempt __attribute__((unused)), struct scratch *const *shared)
{
	struct scratch *scratch = *shared;
	__u64 needed = sizeof(scratch->header) + scratch->used + 2 * BPF_RINGBUF_HDR_SZ;

	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + needed >= settings.ring_size)
		return 1;
	scratch->outcome = write_record(scratch);
	return scratch->outcome != 0;
}

DEFINE_SCRATCH_LOOP(write_again, RETRY_WIDTH)

/* Gives 0 if all the retries that one LOOP takes without bpf_loop were in vain. */
SEPARATE int retry_a_round(__u32 slot, __u32 retries)
{
	return write_again_by_runs(retries, slot) < RETRY_WIDTH * RETRY_WIDTH;
}

SEPARATE int retry_in_rounds(__u32 slot, __u32 retries)
{
	REPEAT(RETRY_ROUNDS, retry_a_round(slot, retries))
	return 0;
}

/*
 * A breakpoint counts as an NMI, where the ring only tries its lock. Waiting for another CPU to let
 * go is safe; but a hit that interrupted another may be waiting for its own CPU, and gives up soon.
 */
INLINE bool send_record(struct scratch *scratch)
{
	if (LIKELY(write_record(scratch)))
		return true;
	if (settings.is_trampoline || settings.is_user || settings.is_multi)
		return false;

	const __u32 retries = scratch->slot % ABI_CPU_SLOTS ? NESTED_RING_RETRIES : RING_RETRIES;

	scratch->outcome = false;
	if (LACKS(LOOP))
		retry_in_rounds(scratch->slot, retries);
	else
		SCRATCH_LOOP(retries, write_again, scratch);
	return READ_ONCE(scratch->outcome);
}
