/* The resolver on the symbols and BTF of a real vmlinux. Filters on immediates fold to 1 or 0. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/log.h"
#include "file_support.h"
#include "output/expr_text.h"
#include "resolve/object.h"
#include "resolve/resolver.h"
#include "type/builtin.h"

struct fixture {
	struct kernel *kernel;
	struct resolver *resolver;
	struct plan plan;
	struct arena arena;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
	const struct resolver_options options = {.vmlinux = guest_file(guest_kernel(0), "vmlinux"),
						 .no_dwarf = true};

	log_set_level(LOG_QUIET);
	fixture->kernel = kernel_create();
	fixture->resolver = resolver_create(fixture->kernel, &options);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	plan_deinit(&fixture->plan);
	arena_deinit(&fixture->arena);
	resolver_destroy(fixture->resolver);
	kernel_destroy(fixture->kernel);
	free(fixture);
	return 0;
}

static struct error *try_spec(struct fixture *fixture, const char *spec)
{
	plan_deinit(&fixture->plan);
	fixture->plan = (struct plan){0};
	return resolver_plan(fixture->resolver, &(struct request){.text = spec}, 1, &fixture->plan);
}

static const struct plan_site *resolve(struct fixture *fixture, const char *spec)
{
	struct error *error = try_spec(fixture, spec);

	if (error)
		fail_msg("%s: %s", spec, error->message);
	return &fixture->plan.sites.items[0];
}

static void filters_compare_as_the_numbers_are(void **state)
{
	static const struct {
		const char *filter;
		uint64_t holds;
	} rows[] = {
		{"(s32)\\0xffffffef < 0", 1},
		{"(s32)\\0xffffffef == -EEXIST", 1},
		{"(s32)\\0xffffffff == 0xffffffff", 1},
		{"(s32)\\-1 > 5", 0},
		{"(s32)\\-1 < 0xffffffffffffffff", 1},
		{"(u32)\\0xffffffea == -EINVAL", 1},
		{"(u32)\\0xffffffff > 5", 1},
		{"(u64)\\-1 > (s64)\\-1", 1},
		{"(s64)\\-1 <= (u64)\\0", 1},
		{"(u64)\\7 <= (s64)\\7", 1},
		{"(u8)\\0x1ff == 255", 1},
		{"(s8)\\0x80 < -127", 1},
		{"(void *)\\-2 == -ENOENT", 1},
		{"(void *)\\0 == NULL", 1},
		{"(__be16)\\0x901f == 8080", 1},
		{"\\0x0100007f:ipv4 == \"127.0.0.1\"", 1},
		{"\\-2:errno == ENOENT", 1},
		{"\\6 & 4 == 4", 1},
		{"!(\\6 & 1)", 1},
		{"\\2 == TCP_SYN_SENT", 1},
		{"\\1 == 2 || \\3 == 3 && \\4 == 5", 0},
		{"\\50000001 > 50ms", 1},
		{"0 > (s16)\\0x8000", 1},
	};
	struct fixture *fixture = *state;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct expr *filter =
			resolve(fixture,
				arena_printf(&fixture->arena, "vfs_read if %s", rows[i].filter))
				->filter;

		if (filter->kind != EXPR_CONSTANT || filter->number != rows[i].holds)
			fail_msg("%s does not give %d", rows[i].filter, (int)rows[i].holds);
	}
}

static void what_could_mislead_is_refused(void **state)
{
	static const char *const rows[][2] = {
		{"vfs_read if %ax < 0", "no known type"},
		{"vfs_read if %ax == -2", "no known type"},
		{"vfs_read if count < 0", "never negative"},
		{"vfs_read if count == \"x\"", "is not text"},
		{"vfs_read if *file == 1", "not an integer"},
		{"vfs_read $retval", "only when a function returns"},
		{"vfs_read $latency", "only when a function returns"},
		{"kfree%return $retval", "returns void"},
		{"vfs_read file.f_flags", "not a struct"},
		{"vfs_read file->f_flgas", "no member"},
		{"vfs_read file:string", "does not start with text"},
		{"vfs_read count:path", ":path takes"},
		{"vfs_read &count", "has no address"},
		{"vfs_read $current->comm[16]", "outside char[16]"},
		{"vfs_read+5 count", "has no location"},
		{"vfs_read+5 $arg1", "arguments have moved"},
		{"r vfs_read+5", "return probe"},
		{"vfs_read+100000", "past the end"},
		{"m_show m", "cannot tell where"},
		{"finish_task_switch prev", "cannot tell where"},
		{"sys_read $arg7", "at most 6"},
		{"jiffies", "is data"},
		{"vfs_read if $comm ~ \"systemd-journald*\"", "no task can be named"},
		{"vfs_read if $comm ~ \"*[st]ystemd?journald\"", "no task can be named"},
		{"r4097:name vfs_read", "at most 4096 slots"},
		{"r4097 vfs_read $retval", "at most 4096 slots"},
		{"r4097:name vfs_read+0", "at most 4096 slots"},
		{"r99999:open dev", "r99999"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		CLEANUP_ERROR struct error *error = try_spec(*state, rows[i][0]);

		if (!error || !strstr(error->message, rows[i][1]))
			fail_msg("%s: %s", rows[i][0], error ? error->message : "no error");
	}
}

static void a_glob_that_fits_a_task_name_is_taken(void **state)
{
	resolve(*state, "vfs_read if $comm ~ \"*systemd-journal*\"");
	resolve(*state, "vfs_read if $comm ~ \"[]a-z][!]x]stemd\\\\-journal\"");
}

static void values_are_named_by_the_rules(void **state)
{
	static const char *const names[] = {"retval", "count_2", "arg3", "f_flags", "count",
					    "arg3_2", "file",    "comm", "latency"};
	const struct plan_site *site = resolve(
		*state, "vfs_read%return $retval count +0(%ax) file->f_flags count=pos $arg3 "
			"*file $comm $latency");

	assert_int_equal(site->values.count, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(site->values.items[i].name, names[i]);
}

static const char *filter_text(struct fixture *fixture, const char *spec)
{
	CLEANUP_TEXT struct text text = {0};

	expr_describe(resolve(fixture, spec)->filter, &text);
	return arena_strdup(&fixture->arena, text_string(&text));
}

static void a_name_in_a_filter_is_the_value_that_is_shown_under_it(void **state)
{
	static const char *const rows[][2] = {
		{"vfs_read *pos if pos != NULL", "vfs_read if pos != NULL"},
		{"vfs_read *pos if NULL == pos", "vfs_read if NULL == pos"},
		{"vfs_read pos=*pos if pos != NULL", "vfs_read if *pos != 0"},
		{"skb_put had=skb->len if len > 5", "skb_put if len > 5"},
		{"skb_put skb->len len if len_2 > 5", "skb_put if len > 5"},
		{"skb_put len=skb->len if len > 5", "skb_put if skb->len > 5"},
		{"vfs_read count:x32 if count > 1", "vfs_read if count:x32 > 1"},
		{"vfs_read (int)count if count > 1", "vfs_read if (int)count > 1"},
		{"vfs_read buf:string if buf == \"x\"", "vfs_read if buf:string == \"x\""},
		{"do_rmdir name->name if name == \"x\"", "do_rmdir if name->name == \"x\""},
		{"getname%return $retval->name if name == \"x\"",
		 "getname%return if $retval->name == \"x\""},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (!equals(filter_text(*state, rows[i][0]), filter_text(*state, rows[i][1])))
			fail_msg("%s tests %s", rows[i][0], filter_text(*state, rows[i][0]));
}

static void fentry_is_allowed_only_where_it_has_every_bit(void **state)
{
	assert_null(resolve(*state, "do_mkdirat%return dfd $arg1:x64 $retval")->no_fentry);
	assert_null(resolve(*state, "do_futex val3")->no_fentry);
	assert_non_null(resolve(*state, "do_mkdirat $arg4")->no_fentry);
	assert_non_null(resolve(*state, "_printk")->no_fentry);
	assert_non_null(resolve(*state, "m_show")->no_multi);
	assert_null(resolve(*state, "vfs_read %bx")->no_multi);
}

static void a_number_is_put_together_from_its_pieces(void **state)
{
	struct arena *arena = &((struct fixture *)*state)->arena;
	struct object whole = {.type = type_builtin(arena, "u64"),
			       .location.kind = LOCATION_PIECES};
	const struct location low = {LOCATION_VALUE, .expr = expr_constant(arena, 0xffff1234)};
	const struct location high = {LOCATION_VALUE, .expr = expr_constant(arena, 0xeeab)};

	vector_push(arena, &whole.location.pieces, (struct piece){0, 16, low});
	vector_push(arena, &whole.location.pieces, (struct piece){16, 8, high});
	struct object across = object_part(arena, &whole, 8, 0, type_builtin(arena, "s16"));
	struct object beyond = object_part(arena, &whole, 24, 0, type_builtin(arena, "u8"));

	assert_int_equal(object_number(arena, &across)->number, (uint64_t)(int16_t)0xab12);
	assert_int_equal(beyond.location.kind, LOCATION_NONE);
	assert_int_equal(object_number(arena, &whole)->kind, EXPR_UNAVAILABLE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filters_compare_as_the_numbers_are),
		cmocka_unit_test(what_could_mislead_is_refused),
		cmocka_unit_test(a_glob_that_fits_a_task_name_is_taken),
		cmocka_unit_test(values_are_named_by_the_rules),
		cmocka_unit_test(a_name_in_a_filter_is_the_value_that_is_shown_under_it),
		cmocka_unit_test(fentry_is_allowed_only_where_it_has_every_bit),
		cmocka_unit_test(a_number_is_put_together_from_its_pieces),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
