/* Shows what --sum, --stats and --hist have kept of one value in one row. */
#pragma once

#include "base/text.h"
#include "base/vector.h"
#include "plan/totals.h"

struct bucket_count {
	uint32_t bucket;
	uint64_t count;
};

/* Zeroed, it is empty. */
struct measured {
	struct total total;
	VECTOR(struct bucket_count) buckets; /* in any order, and perhaps repeated */
	bool is_time, is_signed;
};

/* Whether the sum is beyond what the values' own 64 bits hold. It is still exact. */
bool measured_overflows(const struct measured *measured);
/* In decimal, or with `is_time` in time units. */
void add_wide_number(struct text *out, wide_number number, bool is_time);
/* Cells of a table, each ended by a tab. */
void add_sum_cell(struct text *out, const struct measured *measured);
void add_stats_cells(struct text *out, struct measured *measured);
/* Their headings. */
void add_stats_headings(struct text *out, const char *name);
/* The members from "count" to "unread", each after a comma. */
void add_json_stats(struct text *out, struct measured *measured);
/* Fills in HISTOGRAM_BUCKETS counts. Gives the hits that are in none. */
uint64_t measured_histogram(const struct measured *measured, uint64_t *buckets);
