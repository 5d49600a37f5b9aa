#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "hit_support.h"
#include "output/value.h"

#define FORMAT(what, ...) ((struct plan_format){.kind = FORMAT_##what, __VA_ARGS__})
#define DATA(...) ((const struct datum[]){__VA_ARGS__})

static void check_function(value_function *add, const struct plan_value *value,
			   const struct datum *data, const char *text, const char *json)
{
	for (enum output_format format = OUTPUT_TEXT; format <= OUTPUT_JSON; format++) {
		CLEANUP_TEXT struct text out = {0};
		struct value_printer printer;

		value_printer_init(&printer, &(struct output_style){.format = format},
				   fake_symbolizer);
		add(&out, &printer, &(struct hit){.data = data}, value);
		add_remarks(&out, &printer.remarks);
		value_printer_deinit(&printer);
		for (size_t i = 0; format == OUTPUT_JSON && i < out.length; i++)
			if (out.data[i] == '"')
				out.data[i] = '\'';
		assert_string_equal(text_string(&out), format == OUTPUT_JSON ? json : text);
	}
}

/* `json` has ' for ", and includes the remarks. */
static void check_value(const struct plan_value *value, const struct datum *data, const char *text,
			const char *json)
{
	check_function(add_value, value, data, text, json);
	check_function(value_function_for(value), value, data, text, json);
}

static void check(struct plan_format format, const struct datum *data, const char *text,
		  const char *json)
{
	check_value(&(struct plan_value){.name = "v", .format = format}, data, text, json);
}

static void check_number(struct plan_format format, uint64_t number, const char *text,
			 const char *json)
{
	check(format, DATA(NUMBER_DATUM(number)), text, json);
}

static void check_result(enum result_kind result, struct plan_format format, int64_t number,
			 const char *text, const char *json)
{
	check_value(&(struct plan_value){.name = "v", .result = result, .format = format},
		    DATA(NUMBER_DATUM((uint64_t)number)), text, json);
}

static void test_integers(void **state)
{
	(void)state;
	check_number(FORMAT(UNSIGNED, .bits = 64), UINT64_MAX, "18446744073709551615",
		     "18446744073709551615");
	check_number(FORMAT(SIGNED, .bits = 64), UINT64_C(1) << 63, "-9223372036854775808",
		     "-9223372036854775808");
	check_number(FORMAT(UNSIGNED, .bits = 8), 0x1ff, "255", "255");
	check_number(FORMAT(SIGNED, .bits = 32), 0x12fffffffe, "-2", "-2");
	check_number(FORMAT(SIGNED, .first_bit = 5, .bits = 3), 0xa0, "-3", "-3");
	check_number(FORMAT(HEX, .bits = 16), 0xabc0012, "0x12", "'0x12'");
	check_number(FORMAT(BIG_ENDIAN, .bits = 16), 0x77901f, "8080", "8080");
	check_number(FORMAT(BIG_ENDIAN, .bits = 64), UINT64_C(0x0201) << 48, "258", "258");
	check(FORMAT(HEX, .first_bit = 4, .bits = 64),
	      DATA(TEXT_DATUM("\x10\x32\x54\x76\x98\xba\xdc\xfe\x07")), "0x7fedcba987654321",
	      "'0x7fedcba987654321'");
}

static void test_named_numbers(void **state)
{
	const struct plan_format mood = FORMAT(
		ENUM, .bits = 32, .is_signed = true,
		.enumerators = ITEMS(struct plan_enumerator, {"LOW", UINT64_MAX}, {"HIGH", 7}));

	(void)state;
	check_number(mood, 0xffffffff, "LOW", "'LOW'");
	check_number(mood, 7, "HIGH", "'HIGH'");
	check_number(mood, 0xfffffffe, "-2", "'-2'");
	check_number(FORMAT(BOOL, .bits = 8), 0x100, "false", "false");
	check_number(FORMAT(BOOL, .bits = 1, .first_bit = 8), 0x100, "true", "true");
	check_number(FORMAT(CHAR, .bits = 8), 'a', "'a'", "'a'");
	check_number(FORMAT(CHAR, .bits = 8), '\'', "'\\''", "'''");
	check_number(FORMAT(CHAR, .bits = 8), 0xff, "'\\xff'",
		     "'\\\\xff','flags':{'v':['escaped']}");
	check_number(FORMAT(SYMBOL, .bits = 64), FAKE_TEXT + 0x204, "f2+0x4/0x100",
		     "'f2+0x4/0x100'");
}

static void test_floats(void **state)
{
	(void)state;
	check_number(FORMAT(FLOAT, .bits = 32), 0x3dcccccd, "0.1", "0.1");
	check_number(FORMAT(FLOAT, .bits = 64), 0x3fd3333333333334, "0.30000000000000004",
		     "0.30000000000000004");
	check_number(FORMAT(FLOAT, .bits = 32), 0xff800000, "-inf", "'-inf'");
	check_number(FORMAT(FLOAT, .bits = 32), 0x7fc00000, "nan", "'nan'");
}

static void test_errors(void **state)
{
	const struct plan_format number = FORMAT(SIGNED, .bits = 32),
				 pointer = FORMAT(HEX, .bits = 64);
	const struct plan_format named = FORMAT(ERRNO, .bits = 32, .is_signed = true);

	(void)state;
	check_result(RESULT_NUMBER, number, -2, "-2(ENOENT)", "-2,'errno':'ENOENT'");
	check_result(RESULT_NUMBER, number, -512, "-512(ERESTARTSYS)",
		     "-512,'errno':'ERESTARTSYS'");
	check_result(RESULT_NUMBER, number, -4096, "-4096", "-4096");
	check_result(RESULT_NUMBER, number, 2, "2", "2");
	check_result(RESULT_NONE, number, -2, "-2", "-2");
	check_result(RESULT_POINTER, pointer, -2, "-ENOENT",
		     "'0xfffffffffffffffe','errno':'ENOENT'");
	check_result(RESULT_POINTER, pointer, 0, "0x0", "'0x0'");
	check_result(RESULT_NUMBER, named, -2, "ENOENT", "'ENOENT','errno':'ENOENT'");
	check_result(RESULT_NUMBER, named, 5, "5", "'5'");
	check_result(RESULT_NUMBER, FORMAT(ERRNO, .bits = 64, .is_signed = true), -0x777f00000000,
		     "0xffff888100000000", "'0xffff888100000000'");
	check_result(RESULT_NONE, named, 111, "ECONNREFUSED", "'ECONNREFUSED'");
	check_result(RESULT_NONE, named, 0, "0", "'0'");
}

static void test_addresses_and_bytes(void **state)
{
	struct datum cut = TEXT_DATUM("\xde\xad");

	(void)state;
	check_number(FORMAT(IPV4, .bits = 32), 0x100007f, "127.0.0.1", "'127.0.0.1'");
	check(FORMAT(IPV6, .bits = 128), DATA(TEXT_DATUM("\xfe\x80\0\0\0\0\0\0\0\0\0\0\0\0\0\1")),
	      "fe80::1", "'fe80::1'");
	check(FORMAT(BYTES), DATA(TEXT_DATUM("\xde\xad\0")), "de:ad:00", "'de:ad:00'");
	check(FORMAT(BYTES, .first_bit = 8, .bits = 8), &cut, "ad", "'ad'");
	cut.status = DATUM_CUT;
	check(FORMAT(BYTES), &cut, "de:ad...", "'de:ad','flags':{'v':['truncated']}");
}

static void test_strings(void **state)
{
	struct datum name = TEXT_DATUM("/a (deleted)");

	(void)state;
	check(FORMAT(STRING), &name, "\"/a (deleted)\"", "'/a (deleted)'");
	name.length = 2;
	name.is_deleted = true;
	check(FORMAT(STRING), &name, "\"/a\"(deleted)", "'/a','flags':{'v':['deleted']}");
	name.status = DATUM_CUT;
	check(FORMAT(STRING), &name, "\"/a\"...(deleted)",
	      "'/a','flags':{'v':['truncated','deleted']}");
	check(FORMAT(STRING), DATA({0}), "\"\"", "''");
	check(FORMAT(STRING), DATA(TEXT_DATUM("a\0b")), "\"a\\x00b\"", "'a\\u0000b'");
	check(FORMAT(STRING, .bits = 24), DATA(TEXT_DATUM("a\0b")), "\"a\"", "'a'");
	check(FORMAT(STRING, .first_bit = 8, .bits = 16), DATA(TEXT_DATUM("abcd")), "\"bc\"",
	      "'bc'");
	check(FORMAT(LITERAL, .text = "hi"), NULL, "\"hi\"", "'hi'");
}

static void test_failures(void **state)
{
	(void)state;
	check(FORMAT(UNSIGNED, .bits = 8), DATA({.status = DATUM_FAULT}), "(fault)",
	      "null,'flags':{'v':['fault']}");
	check(FORMAT(STRING), DATA({.status = DATUM_NULL}), "(null)",
	      "null,'flags':{'v':['null']}");
	check(FORMAT(UNAVAILABLE), NULL, "(unavailable)", "null,'flags':{'v':['unavailable']}");
	check(FORMAT(UNSIGNED, .bits = 32), DATA(TEXT_DATUM("abc")), "(truncated)",
	      "null,'flags':{'v':['truncated']}");
	check(FORMAT(IPV6, .bits = 128), DATA({.status = DATUM_CUT}), "(truncated)",
	      "null,'flags':{'v':['truncated']}");
}

static void test_arrays_and_structs(void **state)
{
	const struct plan_format texts =
		FORMAT(ARRAY, .name = "b",
		       .children = ITEMS(struct plan_format, FORMAT(STRING, .capture = 1),
					 FORMAT(STRING, .capture = 2)));
	struct plan_format whole =
		FORMAT(STRUCT, .children = ITEMS(struct plan_format,
						 FORMAT(SIGNED, .name = "a", .bits = 8), texts));
	const struct datum fault = {.status = DATUM_FAULT}, null = {.status = DATUM_NULL};

	(void)state;
	check(whole, DATA(NUMBER_DATUM(1), TEXT_DATUM("x"), TEXT_DATUM("y")),
	      "{a=1,b={\"x\",\"y\"}}", "{'a':1,'b':['x','y']}");
	check(whole, DATA(NUMBER_DATUM(1), fault, null), "{a=1,b={(fault),(null)}}",
	      "{'a':1,'b':[null,null]},'flags':{'v':['fault','null']},"
	      "'part_flags':{'v.b[0]':['fault'],'v.b[1]':['null']}");
	check(whole, DATA(null, null, null), "(null)", "null,'flags':{'v':['null']}");
	check(texts, DATA(null, null, null), "{(null),(null)}",
	      "[null,null],'flags':{'v':['null']},'part_flags':{'v[0]':['null'],'v[1]':['null']}");
	whole.children.count = 1;
	whole.is_cut = true;
	check(whole, DATA(NUMBER_DATUM(1)), "{a=1}...", "{'a':1},'flags':{'v':['truncated']}");
}

static void test_notations(void **state)
{
	static struct plan_flag names[] = {{"READ", 0, 3},
					   {"BOTH", 2, 3},
					   {"SYNC", 0x108, 0x108},
					   {"DATA", 8, 8},
					   {"NEW", 0x40, 0x40}};
	const struct plan_format flags =
		FORMAT(FLAGS, .bits = 32, .flags = {names, ARRAY_SIZE(names), 0});
	const struct plan_format duration = FORMAT(DURATION, .bits = 64, .is_signed = true);

	(void)state;
	check_number(flags, 0x8, "READ|DATA", "'READ|DATA'");
	check_number(flags, 0x114a, "BOTH|SYNC|NEW|0x1000", "'BOTH|SYNC|NEW|0x1000'");
	check_number(flags, 1, "0x1", "'0x1'");
	check_number(FORMAT(FLAGS, .bits = 32), 0, "0", "'0'");
	check_number(FORMAT(OCTAL, .bits = 16), 0640, "0640", "'0640'");
	check_number(FORMAT(UNSIGNED, .bits = 16, .gloss = GLOSS_OCTAL), 0640, "416(0640)", "416");
	check_number(duration, 999, "999ns", "'999ns'");
	check_number(duration, 1050000, "1.05ms", "'1.05ms'");
	check_number(duration, 999999999, "999ms", "'999ms'");
	check_number(duration, (uint64_t)-12345, "-12.3us", "'-12.3us'");
	check_number(duration, 3600000000000, "3600s", "'3600s'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_integers),
		cmocka_unit_test(test_named_numbers),
		cmocka_unit_test(test_notations),
		cmocka_unit_test(test_floats),
		cmocka_unit_test(test_errors),
		cmocka_unit_test(test_addresses_and_bytes),
		cmocka_unit_test(test_strings),
		cmocka_unit_test(test_failures),
		cmocka_unit_test(test_arrays_and_structs),
	};

	return cmocka_run_group_tests(tests, fake_symbolizer_set_up, fake_symbolizer_tear_down);
}
