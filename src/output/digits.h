/* Numbers as text, without printf, which alone would cost more than the rest of an event. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

enum {
	MAX_DIGITS = 20, /* of a 64-bit number */
};

/* These write at `out`, with no terminator, and give the end of what they wrote. */
char *put_decimal(char *out, uint64_t number);
char *put_hex_byte(char *out, uint8_t byte);

/* "00" to "99". */
extern const char digit_pairs[];

/* The last `width` digits, with leading zeros. */
static inline char *put_fixed_digits(char *out, uint32_t number, unsigned width)
{
	char *digit = out + width;

#pragma GCC unroll 4
	for (unsigned pairs = width / 2; pairs; pairs--, number /= 100) {
		digit -= 2;
		memcpy(digit, &digit_pairs[(size_t)(number % 100) * 2], 2);
	}
	if (width % 2)
		*out = (char)('0' + number % 10);
	return out + width;
}

void add_decimal(struct text *out, uint64_t number);
void add_signed(struct text *out, int64_t number);
/* With "0x". */
void add_hex(struct text *out, uint64_t number);
