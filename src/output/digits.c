#include "output/digits.h"

#define TEN_PAIRS(tens)                                                                            \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

const char digit_pairs[] = TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3")
	TEN_PAIRS("4") TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");
static const char hex_digits[] = "0123456789abcdef";

char *put_decimal(char *out, uint64_t number)
{
	const uint32_t nine_digits = 1000000000;
	unsigned width = 1;

	if (number >= nine_digits)
		return put_fixed_digits(put_decimal(out, number / nine_digits),
					(uint32_t)(number % nine_digits), 9);
	for (uint32_t power = 10; number >= power; power *= 10)
		width++;
	return put_fixed_digits(out, (uint32_t)number, width);
}

char *put_hex_byte(char *out, uint8_t byte)
{
	out[0] = hex_digits[byte >> 4];
	out[1] = hex_digits[byte & 0xf];
	return out + 2;
}

void add_decimal(struct text *out, uint64_t number)
{
	char *end = put_decimal(text_reserve(out, MAX_DIGITS), number);

	out->length = (size_t)(end - out->data);
}

void add_signed(struct text *out, int64_t number)
{
	if (number < 0)
		text_add_char(out, '-');
	add_decimal(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void add_hex(struct text *out, uint64_t number)
{
	size_t width = (size_t)(64 + 3 - __builtin_clzll(number | 1)) / 4;
	char *start = text_reserve(out, 2 + width);

	start[0] = '0';
	start[1] = 'x';
	for (char *digit = start + 2 + width; digit > start + 2; number >>= 4)
		*--digit = hex_digits[number & 0xf];
	out->length += 2 + width;
}
