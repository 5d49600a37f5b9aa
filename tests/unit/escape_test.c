#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "output/digits.h"
#include "output/escape.h"

static void check_quoted(const char *bytes, const char *text, const char *json, bool is_flagged)
{
	CLEANUP_TEXT struct text out = {0};

	assert_false(add_quoted(&out, SYNTAX_TEXT, bytes, strlen(bytes)));
	assert_string_equal(text_string(&out), text);
	out.length = 0;
	assert_int_equal(add_quoted(&out, SYNTAX_JSON, bytes, strlen(bytes)), is_flagged);
	assert_string_equal(text_string(&out), json);
}

static void test_kinds_of_character(void **state)
{
	(void)state;
	check_quoted("", "\"\"", "\"\"", false);
	check_quoted("a\"b\\c\nd", "\"a\\\"b\\\\c\\nd\"", "\"a\\\"b\\\\c\\nd\"", false);
	check_quoted("\033[2J\t\177", "\"\\x1b[2J\\x09\\x7f\"", "\"\\u001b[2J\\u0009\\u007f\"",
		     false);
	check_quoted("é€😀", "\"é€😀\"", "\"é€😀\"", false);
	check_quoted("\xc2\x9b", "\"\\xc2\\x9b\"", "\"\\u009b\"", false);
	check_quoted("\xe2\x80\x8f", "\"\\xe2\\x80\\x8f\"", "\"\\u200f\"", false);
	/* NOLINTNEXTLINE(misc-misleading-bidirectional) */
	check_quoted("\xe2\x80\xae", "\"\\xe2\\x80\\xae\"", "\"\\u202e\"", false);
}

static void test_bad_utf8(void **state)
{
	(void)state;
	check_quoted("\\x\xff", "\"\\\\x\\xff\"", "\"\\\\\\\\x\\\\xff\"", true);
	check_quoted("\xc0\x80", "\"\\xc0\\x80\"", "\"\\\\xc0\\\\x80\"", true);
	check_quoted("\xed\xa0\x80", "\"\\xed\\xa0\\x80\"", "\"\\\\xed\\\\xa0\\\\x80\"", true);
	check_quoted("é\xe2\x82", "\"é\\xe2\\x82\"", "\"é\\\\xe2\\\\x82\"", true);
}

/* What a script does with a string that has the flag "escaped". */
static void undo_escapes(const char *string, size_t length, struct text *out)
{
	for (size_t i = 0; i < length; i++) {
		if (string[i] != '\\') {
			text_add_char(out, string[i]);
		} else if (string[++i] == '\\') {
			text_add_char(out, '\\');
		} else {
			char digits[] = {string[i + 1], string[i + 2], 0};

			text_add_char(out, (char)strtoul(digits, NULL, 16));
			i += 2;
		}
	}
}

static void check_round_trip(const uint8_t *bytes, size_t length)
{
	CLEANUP_TEXT struct text json = {0};
	CLEANUP_TEXT struct text back = {0};
	bool is_flagged = add_quoted(&json, SYNTAX_JSON, bytes, length);
	json_t *string = json_loadb(json.data, json.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);

	assert_non_null(string);
	if (is_flagged)
		undo_escapes(json_string_value(string), json_string_length(string), &back);
	else
		text_add_bytes(&back, json_string_value(string), json_string_length(string));
	json_decref(string);
	assert_int_equal(back.length, length);
	assert_memory_equal(back.data, bytes, length);
	for (size_t i = 0; i < json.length; i++)
		assert_true((uint8_t)json.data[i] >= ' ' && json.data[i] != 0x7f);
}

/* The word-at-a-time check must find each byte in each lane, and in the overlapping last word. */
static void test_every_byte_at_every_place(void **state)
{
	(void)state;
	for (size_t length = 1; length <= 25; length++) {
		CLEANUP_FREE uint8_t *bytes = malloc(length);

		for (size_t place = 0; place < length; place++) {
			for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
				memset(bytes, 'a', length);
				bytes[place] = (uint8_t)byte;
				check_round_trip(bytes, length);
			}
		}
	}
}

static void test_random_text_reads_back(void **state)
{
	static const uint8_t alphabet[] = "ax\\\"\n\0\x7f\xc3\xa9\xe2\x80\xae\xff";
	unsigned seed = 1;
	uint8_t bytes[40];

	(void)state;
	for (int round = 0; round < 20000; round++) {
		size_t length = 1 + (size_t)rand_r(&seed) % sizeof(bytes);

		for (size_t i = 0; i < length; i++)
			bytes[i] = alphabet[(size_t)rand_r(&seed) % (sizeof(alphabet) - 1)];
		check_round_trip(bytes, length);
	}
}

static void check_number(uint64_t number)
{
	CLEANUP_TEXT struct text out = {0};
	char expected[80];

	snprintf(expected, sizeof(expected), "%" PRIu64 " %" PRId64 " 0x%" PRIx64, number,
		 (int64_t)number, number);
	add_decimal(&out, number);
	text_add_char(&out, ' ');
	add_signed(&out, (int64_t)number);
	text_add_char(&out, ' ');
	add_hex(&out, number);
	assert_string_equal(text_string(&out), expected);
}

static void test_numbers_as_printf_has_them(void **state)
{
	uint64_t power = 1;

	(void)state;
	for (int bit = 0; bit < 64; bit++, power *= 10) {
		for (uint64_t near = 0; near < 3; near++) {
			check_number((UINT64_C(1) << bit) + near - 1);
			check_number(power + near - 1);
			check_number(-power + near - 1);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_kinds_of_character),
		cmocka_unit_test(test_bad_utf8),
		cmocka_unit_test(test_every_byte_at_every_place),
		cmocka_unit_test(test_random_text_reads_back),
		cmocka_unit_test(test_numbers_as_printf_has_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
