/* Reads the records of the ring and the keys of aggregations, trusting nothing in them. */
#pragma once

#include "bpf/abi.h"
#include "plan/hit.h"
#include "plan/plan.h"

struct record_layout {
	const struct plan_site *site;
	const struct watched *watched; /* at a watchpoint, once the maps are there; else NULL */
	size_t number_count;           /* in a record or a key */
};

/* Holds the last hit decoded, and all that it points to but the record itself. */
struct decoder {
	const struct plan *plan;
	struct record_layout *sites;
	size_t site_count;
	bool has_pairs;
	struct hit hit;
	char comm[COMM_SIZE];
	struct datum data[PLAN_MAX_CAPTURES];
	uint64_t kernel_frames[ABI_STACK_FRAMES + 1], user_frames[ABI_STACK_FRAMES + 1];
};

void decoder_init(struct decoder *decoder, const struct plan *plan);
/* Learns of the sites that the plan has gained. */
void decoder_add_sites(struct decoder *decoder);
void decoder_deinit(struct decoder *decoder);
/* NULL if the bytes are not a whole record of one of the plan's sites. */
const struct hit *record_decode(struct decoder *decoder, const void *bytes, size_t size);
/* False if they are not a key, which may be padded. */
bool record_decode_key(struct decoder *decoder, uint32_t site, const void *bytes, size_t size,
		       struct hit *key);
/* False if they are not a user stack that was sent ahead. */
bool record_decode_stack(struct decoder *decoder, const void *bytes, size_t size, struct hit *hit);
