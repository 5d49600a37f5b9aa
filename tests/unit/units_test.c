#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/units.h"

#define REFUSED UINT64_MAX

static uint64_t parsed(struct error *(*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t number = 0;
	CLEANUP_ERROR struct error *error = parse(text, &number);

	return error ? REFUSED : number;
}

static void durations_are_exact(void **state)
{
	static const char *const bad[] = {
		"",
		"10",
		"s",
		"-1s",
		"1.s",
		"1,5s",
		"1 s",
		"1M",
		"0.5ns",
		"9999999h",
		"99999999999999999999ns",
	};

	(void)state;
	assert_int_equal(parsed(duration_parse, "0"), 0);
	assert_int_equal(parsed(duration_parse, "7ns"), 7);
	assert_int_equal(parsed(duration_parse, "010us"), 10000);
	assert_int_equal(parsed(duration_parse, "50ms"), 50000000);
	assert_int_equal(parsed(duration_parse, "1.000000001s"), 1000000001);
	assert_int_equal(parsed(duration_parse, ".5m"), 30000000000);
	assert_int_equal(parsed(duration_parse, "2h"), 7200000000000);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parsed(duration_parse, bad[i]), REFUSED);
}

static void sizes_are_powers_of_1024(void **state)
{
	static const char *const bad[] = {"", "M", "-4K", "1.5", "4X", "4MM", "9000000000G"};

	(void)state;
	assert_int_equal(parsed(size_parse, "4096"), 4096);
	assert_int_equal(parsed(size_parse, "64k"), 65536);
	assert_int_equal(parsed(size_parse, "1.5MiB"), 1572864);
	assert_int_equal(parsed(size_parse, "8G"), 8589934592);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parsed(size_parse, bad[i]), REFUSED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_exact),
		cmocka_unit_test(sizes_are_powers_of_1024),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
