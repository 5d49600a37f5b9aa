#include "output/totals.h"

#include <inttypes.h>

#include "output/escape.h"
#include "output/notation.h"

static const unsigned percents[] = {50, 90, 99};

bool measured_overflows(const struct measured *measured)
{
	const wide_number sum = measured->total.sum;

	return sum < INT64_MIN || sum > (measured->is_signed ? INT64_MAX : (wide_number)UINT64_MAX);
}

void add_wide_number(struct text *out, wide_number number, bool is_time)
{
	const uint64_t split = UINT64_C(1000000000000000000);

	if (number < 0) {
		text_add_char(out, '-');
		number = -number;
	}
	if (is_time && number <= UINT64_MAX) {
		add_duration(out, (uint64_t)number, false);
	} else if (number >= split) {
		add_wide_number(out, number / split, false);
		text_printf(out, "%018" PRIu64 "%s", (uint64_t)(number % split),
			    is_time ? "ns" : "");
	} else {
		text_printf(out, "%" PRIu64, (uint64_t)number);
	}
}

/* To a thousandth, or as a time. */
static void add_mean(struct text *out, const struct total *total, bool is_time)
{
	const wide_number magnitude = total->sum < 0 ? -total->sum : total->sum;
	const unsigned thousandths = (unsigned)(magnitude % total->read * 1000 / total->read);

	text_add(out, total->sum < 0 ? "-" : "");
	add_wide_number(out, magnitude / total->read, is_time);
	if (!thousandths || is_time)
		return;
	text_printf(out, ".%03u", thousandths);
	while (out->data[out->length - 1] == '0')
		out->length--;
}

static int compare_buckets(const void *left, const void *right)
{
	const struct bucket_count *a = left, *b = right;

	return COMPARE(a->bucket, b->bucket);
}

/* The least value that so many percent of all do not exceed. The buckets must be sorted. */
static wide_number percentile(const struct measured *measured, unsigned percent)
{
	const struct total *total = &measured->total;
	wide_number below = 0;

	vector_for_each(bucket, &measured->buckets) {
		below += bucket->count;
		if (below * 100 < (wide_number)total->read * percent ||
		    bucket->bucket == UNREAD_BUCKET)
			continue;

		const wide_number middle = fine_bucket_middle(bucket->bucket);

		return middle < total->min ? total->min : SMALLER(middle, total->max);
	}
	return total->max;
}

void add_sum_cell(struct text *out, const struct measured *measured)
{
	if (measured->total.read)
		add_wide_number(out, measured->total.sum, measured->is_time);
	if (measured_overflows(measured))
		text_add(out, "(overflow)");
	if (measured->total.unread)
		text_printf(out, "(%" PRIu64 " unread)", measured->total.unread);
	text_add_char(out, '\t');
}

void add_stats_headings(struct text *out, const char *name)
{
	text_add(out, "sum(");
	add_name(out, name);
	text_add(out, ")\tmin\tmean\t");
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++)
		text_printf(out, "p%u\t", percents[i]);
	text_add(out, "max\t");
}

void add_stats_cells(struct text *out, struct measured *measured)
{
	add_sum_cell(out, measured);
	if (!measured->total.read) {
		text_add(out, "-\t-\t-\t-\t-\t-\t");
		return;
	}
	vector_sort(&measured->buckets, compare_buckets);
	add_wide_number(out, measured->total.min, measured->is_time);
	text_add_char(out, '\t');
	add_mean(out, &measured->total, measured->is_time);
	text_add_char(out, '\t');
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		add_wide_number(out, percentile(measured, percents[i]), measured->is_time);
		text_add_char(out, '\t');
	}
	add_wide_number(out, measured->total.max, measured->is_time);
	text_add_char(out, '\t');
}

static void add_member(struct text *out, const char *name, wide_number number, bool is_known)
{
	text_printf(out, ",\"%s\":%s", name, is_known ? "" : "null");
	if (is_known)
		add_wide_number(out, number, false);
}

void add_json_stats(struct text *out, struct measured *measured)
{
	const struct total *total = &measured->total;

	vector_sort(&measured->buckets, compare_buckets);
	add_member(out, "count", total->read, true);
	add_member(out, "sum", total->sum, true);
	add_member(out, "min", total->min, total->read);
	add_member(out, "max", total->max, total->read);
	text_add(out, total->read ? ",\"mean\":" : ",\"mean\":null");
	if (total->read)
		add_mean(out, total, false);
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		text_printf(out, ",\"p%u\":%s", percents[i], total->read ? "" : "null");
		if (total->read)
			add_wide_number(out, percentile(measured, percents[i]), false);
	}
	add_member(out, "unread", total->unread, true);
}

uint64_t measured_histogram(const struct measured *measured, uint64_t *buckets)
{
	uint64_t unread = 0;

	memset(buckets, 0, HISTOGRAM_BUCKETS * sizeof(*buckets));
	vector_for_each(bucket, &measured->buckets)
		*(bucket->bucket < HISTOGRAM_BUCKETS ? &buckets[bucket->bucket] : &unread) +=
			bucket->count;
	return unread;
}
