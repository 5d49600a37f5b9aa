/* Takes numbers and runs of bytes out of a hit's captures. */
#pragma once

#include "plan/hit.h"
#include "plan/plan.h"

static inline bool has_failed(const struct datum *datum)
{
	return datum->status != DATUM_OK && datum->status != DATUM_CUT;
}

static inline bool holds_all(const struct datum *datum, const struct plan_format *format)
{
	return (uint64_t)format->first_bit + format->bits <= (uint64_t)datum->length * 8;
}

/* Captures are little-endian, as this machine is. A bitfield can touch nine bytes. */
static inline uint64_t extract_bits(const struct datum *datum, const struct plan_format *format)
{
	uint32_t start = format->first_bit / 8, shift = format->first_bit % 8;
	uint64_t number = 0;

	if (datum->length - start >= sizeof(number))
		memcpy(&number, datum->bytes + start, sizeof(number));
	else
		memcpy(&number, datum->bytes + start, datum->length - start);
	number >>= shift;
	if (shift + format->bits > 64)
		number |= (uint64_t)datum->bytes[start + sizeof(number)] << (64 - shift);
	return number & (UINT64_MAX >> (64 - format->bits));
}

/* A number's bits, zero-extended. False if the hit does not hold them. */
static inline bool read_number(const struct hit *hit, const struct plan_format *format,
			       uint64_t *number)
{
	if (!format->bits || format->bits > 64)
		return false;
	const struct datum *datum = &hit->data[format->capture];

	if (has_failed(datum) || !holds_all(datum, format))
		return false;
	*number = extract_bits(datum, format);
	return true;
}

/* The bytes of a capture that a format with `bits` covers, as a capture of their own. */
static inline struct datum slice(const struct datum *datum, const struct plan_format *format)
{
	uint32_t start = SMALLER(format->first_bit / 8, datum->length);

	return (struct datum){
		.bytes = start ? datum->bytes + start : datum->bytes,
		.length = SMALLER(format->bits / 8, datum->length - start),
		.status = holds_all(datum, format) ? DATUM_OK : DATUM_CUT,
	};
}
