#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/file.h"
#include "cli/command_line.h"
#include "cli/name_filter.h"
#include "cli/option_table.h"

#define CLEANUP_OPTIONS __attribute__((cleanup(options_deinit)))

/* `line` is split at spaces. */
static struct error *parse(const char *line, struct options *options)
{
	VECTOR(char *) words = {0};

	for (char *rest = arena_printf(&options->arena, "varsnoop %s", line); rest;)
		vector_push(&options->arena, &words, strsep(&rest, " "));
	vector_push(&options->arena, &words, NULL);
	return options_parse((int)words.count - 1, words.items, options);
}

static void test_targets_hold_for_what_follows(void **state)
{
	static const struct operand expected[] = {
		{"a", false, {TARGET_KERNEL, NULL}, true},
		{"b", false, {TARGET_MODULE, "xfs"}, false},
		{"c", false, {TARGET_MODULE, "xfs"}, false},
		{"specs", true, {TARGET_USER, "libc"}, false},
		{"d", false, {TARGET_USER, "libc"}, true},
		{"e", false, {TARGET_USER, "./app"}, true},
		{"net/http.Get", false, {TARGET_USER, "./app"}, true},
		{"./app.c:12", false, {TARGET_USER, "./app"}, true},
		{"f", false, {TARGET_MODULE, "/tmp/m.ko.xz"}, true},
	};
	CLEANUP_OPTIONS struct options options = {0};

	(void)state;
	assert_null(parse("a -m xfs -a b --add=c --exec libc --file specs d ./app e net/http.Get "
			  "./app.c:12 /tmp/m.ko.xz f -f -- ls -l -- x",
			  &options));
	assert_int_equal(options.operands.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		const struct operand *operand = &options.operands.items[i];

		assert_string_equal(operand->text, expected[i].text);
		assert_int_equal(operand->is_file, expected[i].is_file);
		assert_int_equal(operand->is_bare, expected[i].is_bare);
		assert_int_equal(operand->target.kind, expected[i].target.kind);
		assert_string_equal(operand->target.name ?: "", expected[i].target.name ?: "");
	}
	assert_string_equal(options.command[0], "ls");
	assert_string_equal(options.command[2], "--");
	assert_null(options.command[4]);
}

static void test_listings_take_a_later_target(void **state)
{
	static const char *const lines[] = {"-F get* -x libc", "-x libc -Fget*",
					    "--funcs=get* -x libc", "-L get* -x libc",
					    "-x libc --vars get*"};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		CLEANUP_OPTIONS struct options options = {0};

		assert_null(parse(lines[i], &options));
		assert_int_equal(options.operands.count, 1);
		assert_string_equal(options.operands.items[0].text, "get*");
		assert_int_equal(options.operands.items[0].target.kind, TARGET_USER);
	}
}

static void test_arguments(void **state)
{
	CLEANUP_OPTIONS struct options options = {0};
	const struct trace_scope *scope = &options.trace.scope;

	(void)state;
	assert_null(
		parse("f -p 5,6 -p 5\n7 -t 8 -C 3-5,0,4 -u root --buffer 64K --duration 1.5s -nv "
		      "--max-overhead 2.5% --attach multi --count-by a,b --count-by c --json -o -",
		      &options));
	assert_int_equal(options.action, ACTION_DRY_RUN);
	assert_int_equal(scope->pid_count, 3);
	assert_memory_equal(scope->pids, ((pid_t[]){5, 6, 7}), 3 * sizeof(pid_t));
	assert_int_equal(scope->tids[0], 8);
	assert_int_equal(scope->cpu_count, 4);
	assert_memory_equal(scope->cpus, ((uint32_t[]){3, 4, 5, 0}), 4 * sizeof(uint32_t));
	assert_true(scope->has_uid && scope->uid == 0 && options.verbose);
	assert_int_equal(options.trace.buffer_size, 65536);
	assert_int_equal(options.duration_ns, 1500000000);
	assert_true(options.trace.max_overhead == 2.5);
	assert_int_equal(options.trace.attach, ATTACH_MULTI);
	assert_int_equal(options.count_by.count, 3);
	assert_int_equal(options.style.format, OUTPUT_JSON);
	assert_null(options.output_path);
}

static void test_refusals(void **state)
{
	static const char *const cases[][2] = {
		{"-v", "no spec is given"},
		{"f --duraton 1s", "did you mean --duration?"},
		{"f -duration 1s", "did you mean --duration?"},
		{"f --max 3", "--max-probes, --max-events, --max-overhead"},
		{"f -Z", "unknown option -Z"},
		{"f --cache", "--save-plan"},
		{"f --duration", "--duration needs an argument: TIME"},
		{"f --json=1", "--json takes no argument"},
		{"f --format jsno", "did you mean 'json'?"},
		{"f --max-events 0", "--max-events: 0 is too small"},
		{"f --max-events -1", "not a whole number"},
		{"f --max-events 5x", "not a whole number"},
		{"f --max-events 99999999999999999999", "too large"},
		{"f --string-max 32769", "the limit is 32768"},
		{"f --duration 0", "too short"},
		{"f --max-overhead nan", "not a percentage"},
		{"f -p 1,,2", "empty item"},
		{"f -p 4294967297", "too large"},
		{"f -C 3-1", "backwards"},
		{"f -C 1-", "not a whole number"},
		{"f -u no.such.user", "no user 'no.such.user'"},
		{"f --comm=", "its argument is empty"},
		{"f --comm a --comm b", "given twice"},
		{"f --comm systemd-journald", "can match no task"},
		{"f -x libc", "no spec follows -x libc"},
		{"-m a -m b f", "no spec follows -m a"},
		{"f --", "no COMMAND"},
		{"f -n -D", "different actions"},
		{"f -q -v", "do not go together"},
		{"f --json --format text", "do not go together"},
		{"f -p 1 --system-wide", "do not go together"},
		{"f --plan p", "more specs"},
		{"f --save-plan p --duration 1s", "give the rest with --plan"},
		{"f --externs", "it is for: -V"},
		{"-F -- ls", "a COMMAND does not go with -F"},
		{"-F --format folded", "does not go with -F"},
		{"f -D --json", "no JSON form"},
		{"f --check", "use -n"},
		{"--file - --file -", "read once"},
		{"f --follow", "needs -p or -t"},
		{"f --interval 1s", "needs --count-by, --sum"},
		{"f --hist x --format folded", "not --hist"},
		{"f --count-by x --format trace-event", "not the totals"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP_OPTIONS struct options options = {0};
		CLEANUP_ERROR struct error *error = parse(cases[i][0], &options);
		CLEANUP_TEXT struct text text = {0};

		if (error)
			error_render(error, &text);
		if (!error || error->kind != ERROR_USAGE ||
		    !strstr(text_string(&text), cases[i][1]))
			fail_msg("%s gave: %s", cases[i][0], text_string(&text));
	}
}

static void test_every_option_is_documented(void **state)
{
	CLEANUP_ARENA struct arena arena = {0};
	CLEANUP_TEXT struct text page = {0};

	(void)state;
	assert_null(file_read("docs/options.md", SIZE_MAX, &page));
	for (size_t id = 0; id < OPTION_COUNT; id++)
		if (!strstr(text_string(&page),
			    arena_printf(&arena, "`--%s", option_table[id].name)))
			fail_msg("docs/options.md lacks --%s", option_table[id].name);
}

static bool takes(const char *text, const char *name)
{
	CLEANUP_ARENA struct arena arena = {0};
	const struct name_filter *filter;

	assert_null(name_filter_parse(&arena, text, &filter));
	return name_filter_takes(filter, name);
}

static void test_name_filters(void **state)
{
	static const char *const bad[] = {"a &", "(a", "a)", "a b", "!", "| a"};
	CLEANUP_ARENA struct arena arena = {0};
	const struct name_filter *filter;

	(void)state;
	assert_true(takes("a* | b* & !*x", "ax"));
	assert_false(takes("(a* | b*) & !*x", "ax"));
	assert_true(takes("!!a[!0-9]", "ab"));
	assert_true(takes("xmit*", "dummy:xmit"));
	assert_false(takes("!xmit*", "dummy:xmit"));
	assert_false(is_name_filter("vfs_[!r]*"));
	assert_true(is_name_filter("vfs_* & !*read*"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		CLEANUP_ERROR struct error *error = name_filter_parse(&arena, bad[i], &filter);

		assert_non_null(error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_targets_hold_for_what_follows),
		cmocka_unit_test(test_listings_take_a_later_target),
		cmocka_unit_test(test_arguments),
		cmocka_unit_test(test_refusals),
		cmocka_unit_test(test_every_option_is_documented),
		cmocka_unit_test(test_name_filters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
