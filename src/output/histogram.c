#include "output/histogram.h"

#include <inttypes.h>
#include <stdio.h>

#include "output/digits.h"
#include "plan/hit.h"

enum {
	BAR_COLUMNS = 40,
	MAX_EMPTY_RUN = 4, /* more empty buckets in a row are shown as one line of dots */
	BOUND_SIZE = MAX_DIGITS + 4,
};

struct bound {
	bool is_negative;
	uint64_t magnitude;
};

struct range {
	struct bound min, max;
};

static struct range range_of(int bucket)
{
	int bits = abs(bucket - HISTOGRAM_ZERO);

	if (!bits)
		return (struct range){0};
	uint64_t near = UINT64_C(1) << (bits - 1), far = UINT64_MAX >> (64 - bits);

	if (bucket > HISTOGRAM_ZERO)
		return (struct range){{false, near}, {false, far}};
	return (struct range){{true, bits == 64 ? near : far}, {true, near}};
}

/* A time gets three significant digits. Gives the length. */
static int format_bound(char out[BOUND_SIZE], struct bound bound, bool is_time)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	const char *sign = bound.is_negative ? "-" : "";
	double time = (double)bound.magnitude;
	size_t unit = 0;

	if (!is_time)
		return snprintf(out, BOUND_SIZE, "%s%" PRIu64, sign, bound.magnitude);
	for (; time >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		time /= 1000;
	int decimals = !unit || time >= 100 ? 0 : time >= 10 ? 1 : 2;

	return snprintf(out, BOUND_SIZE, "%s%.*f%s", sign, decimals, time, units[unit]);
}

struct chart {
	char min[HISTOGRAM_BUCKETS][BOUND_SIZE], max[HISTOGRAM_BUCKETS][BOUND_SIZE];
	int first, last;
	int min_columns, max_columns, count_columns;
	uint64_t tallest;
};

static void measure(struct chart *chart, const uint64_t *buckets, bool is_time)
{
	char digits[MAX_DIGITS];

	for (int i = chart->first; i <= chart->last; i++) {
		int min_length = format_bound(chart->min[i], range_of(i).min, is_time);
		int max_length = format_bound(chart->max[i], range_of(i).max, is_time);

		chart->min_columns = LARGER(chart->min_columns, min_length);
		chart->max_columns = LARGER(chart->max_columns, max_length);
		chart->tallest = LARGER(chart->tallest, buckets[i]);
	}
	chart->count_columns = (int)(put_decimal(digits, chart->tallest) - digits);
}

static void add_bar(struct text *out, const struct chart *chart, int bucket, uint64_t count)
{
	int length = (int)((double)count / (double)chart->tallest * BAR_COLUMNS);

	if (count && !length)
		length = 1;
	text_printf(out, "  %*s .. %-*s  %*" PRIu64 " |", chart->min_columns, chart->min[bucket],
		    chart->max_columns, chart->max[bucket], chart->count_columns, count);
	for (int i = 0; i < BAR_COLUMNS; i++)
		text_add_char(out, i < length ? '#' : ' ');
	text_add(out, "|\n");
}

void add_bar_chart(struct text *out, const uint64_t *buckets, bool is_time)
{
	struct chart chart = {.last = HISTOGRAM_BUCKETS - 1};

	while (chart.first <= chart.last && !buckets[chart.first])
		chart.first++;
	while (chart.last > chart.first && !buckets[chart.last])
		chart.last--;
	measure(&chart, buckets, is_time);
	for (int i = chart.first; i <= chart.last; i++) {
		int empty = 0;

		while (!buckets[i + empty])
			empty++;
		if (empty > MAX_EMPTY_RUN) {
			text_printf(out, "  %*s ..\n", chart.min_columns, "");
			i += empty;
		}
		add_bar(out, &chart, i, buckets[i]);
	}
}

void add_json_buckets(struct text *out, const uint64_t *buckets)
{
	const char *separator = "";

	text_add_char(out, '[');
	for (int i = 0; i < HISTOGRAM_BUCKETS; i++) {
		char min[BOUND_SIZE], max[BOUND_SIZE];

		if (!buckets[i])
			continue;
		format_bound(min, range_of(i).min, false);
		format_bound(max, range_of(i).max, false);
		text_printf(out, "%s{\"min\":%s,\"max\":%s,\"count\":%" PRIu64 "}", separator, min,
			    max, buckets[i]);
		separator = ",";
	}
	text_add_char(out, ']');
}
