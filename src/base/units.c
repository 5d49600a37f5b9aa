#include "base/units.h"

#include <ctype.h>
#include <strings.h>

#define SECOND UINT64_C(1000000000)

struct unit {
	const char *name;
	uint64_t size;
};

struct measure {
	const char *noun, *smallest, *advice;
	const struct unit *units; /* up to one with no name */
	int (*compare)(const char *, const char *);
};

static const struct unit time_units[] = {
	{"ns", 1},          {"us", 1000},         {"\u00b5s", 1000},
	{"\u03bcs", 1000},  {"ms", 1000000},      {"s", SECOND},
	{"m", 60 * SECOND}, {"min", 60 * SECOND}, {"h", 3600 * SECOND},
	{NULL, 0},
};

static const struct unit size_units[] = {
	{"", 1},          {"B", 1},        {"K", 1 << 10},   {"KB", 1 << 10},
	{"KiB", 1 << 10}, {"M", 1 << 20},  {"MB", 1 << 20},  {"MiB", 1 << 20},
	{"G", 1 << 30},   {"GB", 1 << 30}, {"GiB", 1 << 30}, {NULL, 0},
};

/* A decimal number as a fraction. Gives the text after it, or NULL if it has too many digits. */
static const char *read_decimal(const char *text, uint64_t *numerator, uint64_t *denominator)
{
	bool in_fraction = false;

	*numerator = 0;
	*denominator = 1;
	for (;; text++) {
		if (*text == '.' && !in_fraction && isdigit((unsigned char)text[1])) {
			in_fraction = true;
			continue;
		}
		if (!isdigit((unsigned char)*text))
			return text;
		if (__builtin_mul_overflow(*numerator, 10, numerator) ||
		    __builtin_add_overflow(*numerator, *text - '0', numerator) ||
		    __builtin_mul_overflow(*denominator, in_fraction ? 10 : 1, denominator))
			return NULL;
	}
}

static struct error *measure_parse(const struct measure *measure, const char *text, uint64_t *out)
{
	uint64_t numerator, denominator;
	const char *suffix = read_decimal(text, &numerator, &denominator);
	const struct unit *unit = measure->units;

	if (!suffix)
		return error_usage("the %s '%s' has too many digits", measure->noun, text);
	while (unit->name && measure->compare(unit->name, suffix) != 0)
		unit++;
	if (suffix == text || (!unit->name && !equals(text, "0")))
		return error_hint(error_usage("'%s' is not a %s", text, measure->noun), "%s",
				  measure->advice);
	unsigned __int128 scaled = (unsigned __int128)numerator * unit->size;

	if (scaled % denominator)
		return error_usage("'%s' is not a whole number of %s", text, measure->smallest);
	if (scaled / denominator > INT64_MAX)
		return error_usage("the %s '%s' is too large: the limit is 2^63 - 1 %s",
				   measure->noun, text, measure->smallest);
	*out = (uint64_t)(scaled / denominator);
	return NULL;
}

struct error *duration_parse(const char *text, uint64_t *nanoseconds)
{
	static const struct measure duration = {
		.noun = "duration",
		.smallest = "nanoseconds",
		.advice = "write a number and one of ns, us, ms, s, m, h: 10s, 50ms, 1.5s",
		.units = time_units,
		.compare = strcmp,
	};

	return measure_parse(&duration, text, nanoseconds);
}

struct error *size_parse(const char *text, uint64_t *bytes)
{
	static const struct measure size = {
		.noun = "size",
		.smallest = "bytes",
		.advice = "write a number of bytes, or add K, M or G: 4096, 64K, 4M",
		.units = size_units,
		.compare = strcasecmp,
	};

	return measure_parse(&size, text, bytes);
}
