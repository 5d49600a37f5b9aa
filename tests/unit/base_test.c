#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/errno_name.h"
#include "base/error.h"
#include "base/suggest.h"
#include "base/table.h"

static void a_table_keeps_every_key_as_it_grows(void **state)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct table table = {0};
	uint64_t absent = 5000;

	(void)state;
	for (uint64_t key = 0; key < absent; key++)
		*table_slot(&arena, &table, &key, sizeof(key)) =
			arena_new(&arena, uint64_t, 3 * key);
	for (uint64_t key = 0; key < absent; key++)
		assert_int_equal(*(uint64_t *)table_get(&table, &key, sizeof(key)), 3 * key);
	assert_null(table_get(&table, &absent, sizeof(absent)));
	assert_int_equal(table.count, absent);
}

static void strings_sort_and_join(void **state)
{
	static const char *const words[] = {"pos", "buf", "pos", "file", "count"};
	CLEANUP_ARENA struct arena arena = {0};
	string_vector strings = {0};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		vector_push(&arena, &strings, words[i]);
	string_vector_sort_unique(&strings);
	assert_string_equal(string_vector_join(&arena, &strings, " ", 9), "buf count file pos");
	assert_string_equal(string_vector_join(&arena, &strings, ", ", 2), "buf, count and 2 more");
	assert_string_equal(suggest_among("cuont", &strings), "count");
	assert_string_equal(suggest_among("FILE", &strings), "file");
	assert_null(suggest_among("offset", &strings));
}

static void only_printable_text_passes(void **state)
{
	/* ESC, a C1 control, a right-to-left override, an overlong slash and a cut sequence. */
	static const uint8_t hostile[] = {'a',  0x1b, 0xc2, 0x9b, 0xe2, 0x80, 0xae,
					  0xc0, 0xaf, 0xc3, 0xa9, 0xe2, 0x82};
	CLEANUP_TEXT struct text text = {0};

	(void)state;
	text_add_printable(&text, (const char *)hostile, sizeof(hostile));
	assert_string_equal(text_string(&text),
			    "a\\x1b\\xc2\\x9b\\xe2\\x80\\xae\\xc0\\xaf\xc3\xa9\\xe2\\x82");
}

static void the_caret_counts_columns_not_bytes(void **state)
{
	CLEANUP_ERROR struct error *error =
		error_at(error_new("no"), "\xc3\xa9\t\x1b cuont x", (struct span){5, 5});
	CLEANUP_TEXT struct text text = {0};

	(void)state;
	error_render(error_hint(error_prefix(error, "specs:3"), "try %s", "count"), &text);
	assert_string_equal(text_string(&text), "varsnoop: specs:3: no\n"
						"  \xc3\xa9 \\x1b cuont x\n"
						"         ^~~~~\n"
						"  try count\n");
}

static void errnos_have_names_both_ways(void **state)
{
	(void)state;
	assert_string_equal(errno_name(2), "ENOENT");
	assert_string_equal(errno_name(11), "EAGAIN");
	assert_string_equal(errno_name(512), "ERESTARTSYS");
	assert_null(errno_name(4000));
	assert_int_equal(errno_number("EWOULDBLOCK"), 11);
	assert_int_equal(errno_number("ENOTSUPP"), 524);
	assert_int_equal(errno_number("EVENT"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_keeps_every_key_as_it_grows),
		cmocka_unit_test(strings_sort_and_join),
		cmocka_unit_test(only_printable_text_passes),
		cmocka_unit_test(the_caret_counts_columns_not_bytes),
		cmocka_unit_test(errnos_have_names_both_ways),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
