/* Turns the monotonic times of hits into the time of day. */
#pragma once

#include "base/text.h"

/* A zeroed one is ready to use. It keeps the text of the second that it showed last. */
struct wall_clock {
	uint64_t second_start_ns; /* on the hits' clock */
	char date[32], zone[8];
	size_t date_length;
};

/* RFC 3339 in the local zone, with `digits` (1 to 9) after the point. */
void add_wall_clock(struct text *out, struct wall_clock *clock, uint64_t time_ns, unsigned digits);
