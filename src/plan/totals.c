#include "plan/totals.h"

void total_add(struct total *total, const struct total *more)
{
	if (more->read) {
		total->min = total->read ? SMALLER(total->min, more->min) : more->min;
		total->max = total->read ? LARGER(total->max, more->max) : more->max;
	}
	total->read += more->read;
	total->unread += more->unread;
	total->sum += more->sum;
}

uint32_t bucket_of(enum measure_kind kind, wide_number number)
{
	const uint64_t magnitude = (uint64_t)(number < 0 ? -number : number);
	const uint32_t bits = magnitude ? 64 - (uint32_t)__builtin_clzll(magnitude) : 0;
	const uint32_t dropped = bits > FINE_BITS ? bits - FINE_BITS : 0;
	const uint32_t step = (dropped << (FINE_BITS - 1)) + (uint32_t)(magnitude >> dropped);

	if (kind == MEASURE_HISTOGRAM)
		return number < 0 ? HISTOGRAM_ZERO - bits : HISTOGRAM_ZERO + bits;
	return number < 0 ? FINE_ZERO - step : FINE_ZERO + step;
}

wide_number fine_bucket_middle(uint32_t bucket)
{
	const uint32_t half = 1 << (FINE_BITS - 1);
	const uint32_t step = bucket < FINE_ZERO ? FINE_ZERO - bucket : bucket - FINE_ZERO;
	const uint32_t dropped = step < 2 * half ? 0 : step / half - 1;
	const wide_number lowest = (wide_number)(step - dropped * half) << dropped;
	const wide_number middle = lowest + ((wide_number)1 << dropped) / 2;

	return bucket < FINE_ZERO ? -middle : middle;
}
