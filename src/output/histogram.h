/* Shows HISTOGRAM_BUCKETS counts. */
#pragma once

#include "base/text.h"

/* A bar a line, from the lowest bucket that is used to the highest. */
void add_bar_chart(struct text *out, const uint64_t *buckets, bool is_time);
/* An array of the buckets that are used. */
void add_json_buckets(struct text *out, const uint64_t *buckets);
