/* Reads the records of the ring and the keys of aggregations, trusting nothing in them. */
#pragma once

#include "bpf/abi.h"
#include "plan/hit.h"
#include "plan/plan.h"

/* Set `plan`. The rest is what a decoded hit points to, besides the record itself. */
struct decoder {
	const struct plan *plan;
	char comm[COMM_SIZE];
	struct datum data[PLAN_MAX_CAPTURES];
	uint64_t kernel_frames[ABI_STACK_FRAMES + 1], user_frames[ABI_STACK_FRAMES + 1];
};

/* False if the bytes are not a whole record of one of the plan's sites. */
bool record_decode(struct decoder *decoder, const void *bytes, size_t size, struct hit *hit);
/*
 * The same for a key, which may be padded. `bucket` is the histogram's, or HISTOGRAM_BUCKETS if its
 * value was not read or there is none.
 */
bool record_decode_key(struct decoder *decoder, uint32_t site, const void *bytes, size_t size,
		       struct hit *key, uint32_t *bucket);
