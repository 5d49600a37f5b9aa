/* What --sum, --stats and --hist keep of a value, and how numbers fall into their buckets. */
#pragma once

#include "base/common.h"

enum measure_kind {
	MEASURE_SUM,
	MEASURE_STATS,
	MEASURE_HISTOGRAM,
	MEASURE_KINDS,
};

/* It holds any number of 64 bits, signed or not, and any sum of those. */
typedef __int128 wide_number;

enum {
	/* Bucket 64 holds 0; 64 + n holds 2^(n-1) to 2^n - 1; 64 - n holds the same, negated. */
	HISTOGRAM_ZERO = 64,
	HISTOGRAM_BUCKETS = 129,
	/* For --stats, numbers share a bucket if they have the same length and highest 5 bits. */
	FINE_BITS = 5,
	FINE_ZERO = 1024,
	UNREAD_BUCKET = 4095,
};

/* Zeroed, it is that of no hits. */
struct total {
	uint64_t read, unread;
	wide_number sum;
	wide_number min, max; /* for --stats */
};

void total_add(struct total *total, const struct total *more);
/* As the kernel's side has it. */
uint32_t bucket_of(enum measure_kind kind, wide_number number);
/* The middle of a bucket of --stats, which is within 1/32 of each number in it. */
wide_number fine_bucket_middle(uint32_t bucket);
