#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "arch/word_search.h"
#include "base/memory.h"

enum {
	SIZE = 600
};

static uint32_t word_number(size_t index)
{
	return 0x81828384 + 0x01010101 * (uint32_t)index;
}

/* The bytes are full of near misses, and end where the sanitizer would see a read past them. */
static void check_every_place(const struct word_set *set, uint32_t word)
{
	CLEANUP_FREE uint8_t *bytes = xcalloc(SIZE, 1);

	for (size_t at = 0; at < SIZE; at++) {
		memset(bytes, 0, SIZE);
		for (size_t miss = 0; miss + 3 < at; miss += 37)
			memcpy(bytes + miss, &word, 3);
		memcpy(bytes + at, &word, SMALLER(sizeof(word), SIZE - at));
		assert_int_equal(word_set_search(set, bytes, SIZE),
				 at + sizeof(word) <= SIZE ? at : SIZE);
	}
}

static void each_word_is_found_at_each_offset(void **state)
{
	struct word_set set = {0};

	(void)state;
	for (size_t count = 1; count <= WORD_SET_LIMIT; count++) {
		assert_true(word_set_add(&set, word_number(count)));
		check_every_place(&set, word_number(1));
		check_every_place(&set, word_number(count));
	}
	assert_false(word_set_add(&set, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_word_is_found_at_each_offset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
