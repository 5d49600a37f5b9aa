#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "spec/spec_file.h"

static struct arena arena;

/* "NUMBER:SPEC|" for each spec, or the error's message. */
static const char *split(const char *bytes, size_t length)
{
	spec_line_vector lines = {0};
	CLEANUP_ERROR struct error *error = spec_file_split(&arena, "F", bytes, length, &lines);
	const char *all = "";

	vector_for_each(line, &lines)
		all = arena_printf(&arena, "%s%u:%s|", all, line->number, line->text);
	return error ? arena_strdup(&arena, error->message) : all;
}

#define assert_split(bytes, expected) assert_string_equal(split(bytes, sizeof(bytes) - 1), expected)

static void any_line_ending_gives_the_same_specs(void **state)
{
	(void)state;
	assert_split("f a\n\n \tg \n", "1:f a|3:g|");
	assert_split("\ufefff a\r\n\r\ng", "1:f a|3:g|");
	assert_split("f a\r\r\ufeffg\r", "1:f a|3:g|");
}

static void comments_end_a_line_outside_quotes_and_patterns(void **state)
{
	(void)state;
	assert_split("# it's\n  #f\nf a # it's 'a'\n", "3:f a|");
	assert_split("f if s == \"a \\\" #b\" # c", "1:f if s == \"a \\\" #b\"|");
	assert_split("f \\\"a #b\" # c", "1:f \\\"a #b\"|");
	assert_split("f;#if* # c\nf;a\\ #b\nf;m(a, #b) #c", "1:f;#if*|2:f;a\\ #b|3:f;m(a, #b)|");
	assert_split("f +0(%di) # (c)", "1:f +0(%di)|");
}

static void what_is_not_a_list_of_specs_is_refused_by_name(void **state)
{
	(void)state;
	assert_split("\xff\xfe"
		     "f\0",
		     "F is in UTF-16 or UTF-32");
	assert_split("f\0n\0", "F is in UTF-16 or UTF-32");
	assert_split("f a\n\0", "F has a NUL byte at offset 4");
	assert_split("", "F holds no spec");
	assert_split("# f\n", "F holds no spec");
	assert_string_equal(split(memset(arena_alloc(&arena, 40000, 1), '(', 40000), 40000),
			    "F:1: the line is longer than the limit of 32768 bytes");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_line_ending_gives_the_same_specs),
		cmocka_unit_test(comments_end_a_line_outside_quotes_and_patterns),
		cmocka_unit_test(what_is_not_a_list_of_specs_is_refused_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
