#include "output/notation.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>

#include "arch/architecture.h"
#include "output/digits.h"

long double float_from_bytes(const uint8_t *bytes, uint32_t bits)
{
	union {
		float narrow;
		double wide;
		long double extended;
	} as = {.extended = 0};

	memcpy(&as, bytes, bits / 8);
	return bits == 32 ? as.narrow : bits == 64 ? as.wide : as.extended;
}

void add_shortest_float(struct text *out, long double value, uint32_t bits)
{
	int precision = bits == 32 ? FLT_DIG : bits == 64 ? DBL_DIG : LDBL_DIG;
	char digits[64];

	for (; precision <= LDBL_DECIMAL_DIG; precision++) {
		snprintf(digits, sizeof(digits), "%.*Lg", precision, value);
		if ((bits == 32   ? strtof(digits, NULL)
		     : bits == 64 ? strtod(digits, NULL)
				  : strtold(digits, NULL)) == value)
			break;
	}
	text_add(out, digits);
}

void add_ipv4(struct text *out, uint32_t address)
{
	for (unsigned shift = 0; shift < 32; shift += 8) {
		if (shift)
			text_add_char(out, '.');
		add_decimal(out, address >> shift & 0xff);
	}
}

void add_octal(struct text *out, uint64_t number)
{
	if (number)
		add_octal(out, number >> 3);
	text_add_char(out, (char)('0' + number % 8));
}

/* The digits that are left out are dropped, not rounded, so that 999.9ms never reads 1000ms. */
void add_duration(struct text *out, uint64_t nanoseconds, bool is_signed)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	uint64_t scale = 1;
	size_t unit = 0;

	if (is_signed && (int64_t)nanoseconds < 0) {
		text_add_char(out, '-');
		nanoseconds = -nanoseconds;
	}
	for (; nanoseconds / scale >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		scale *= 1000;

	const uint64_t whole = nanoseconds / scale;
	uint64_t hundredths = whole >= 100 ? 0 : nanoseconds % scale * 100 / scale;

	hundredths -= whole >= 10 ? hundredths % 10 : 0;
	add_decimal(out, whole);
	if (hundredths)
		text_add_bytes(
			out,
			(char[]){'.', (char)('0' + hundredths / 10), (char)('0' + hundredths % 10)},
			hundredths % 10 ? 3 : 2);
	text_add(out, units[unit]);
}

void add_flags(struct text *out, enum syntax syntax, const flag_vector *flags, uint64_t number)
{
	const char *names[64]; /* by their lowest bits */
	uint64_t named = 0, lowest = 0;
	const size_t start = out->length;

	vector_for_each(flag, flags) {
		if ((number & flag->mask) != flag->value || named & flag->mask)
			continue;
		named |= flag->mask;
		lowest |= flag->mask & -flag->mask;
		names[__builtin_ctzll(flag->mask)] = flag->name;
	}
	for (; lowest; lowest &= lowest - 1) {
		const char *name = names[__builtin_ctzll(lowest)];

		text_add(out, out->length == start ? "" : "|");
		add_escaped(out, syntax, name, strlen(name));
	}
	if (number & ~named) {
		text_add(out, named ? "|" : "");
		add_hex(out, number & ~named);
	} else if (!named) {
		text_add_char(out, '0');
	}
}

bool are_plain_endpoints(const uint8_t *text, size_t length)
{
	const char *signs = length >= strlen("unix") && !memcmp(text, "unix", strlen("unix"))
				    ? "./:@->_"
				    : ".:->[]= ";

	for (size_t i = 0; i < length; i++) {
		if (!text[i] || !(isalnum(text[i]) || strchr(signs, text[i])))
			return false;
	}
	return true;
}

bool reads_as_address(const uint8_t *text, size_t length)
{
	const uint32_t longest_user_address = 6;
	uint64_t word;

	if (length >= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		return word >= KERNEL_ADDRESS_LOWEST;
	}
	for (size_t at = 0, size; length <= longest_user_address && at < length; at += size) {
		uint32_t code_point;

		size = utf8_decode(text + at, length - at, &code_point);
		if (!size || (code_point < ' ' && !strchr("\t\n\r\033", (int)code_point)))
			return true;
	}
	return false;
}

const char *gloss_name(const struct plan_format *format, uint64_t number)
{
	const uint64_t mask = UINT64_MAX >> (64 - format->bits);

	vector_for_each(enumerator, &format->enumerators) {
		if (!((enumerator->value ^ number) & mask))
			return enumerator->name;
	}
	return NULL;
}

bool has_gloss(const struct plan_format *format, uint64_t number)
{
	if (format->gloss == GLOSS_ENUM)
		return gloss_name(format, number);
	vector_for_each(flag, &format->flags) {
		if (!flag->value)
			return true;
	}
	return number;
}
