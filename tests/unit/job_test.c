#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "plan/pattern.h"
#include "trace/job.h"
#include "trace/route.h"

static struct plan plan;
static struct trace_options options;
static struct code code, companions;
static struct arena *const arena = &plan.arena;

static int start_plan(void **state)
{
	(void)state;
	plan = (struct plan){0};
	code = companions = (struct code){0};
	options = (struct trace_options){.string_max = TRACE_DEFAULT_STRING};
	vector_push(arena, &plan.images, (struct plan_image){.name = "vmlinux"});
	return 0;
}

static int end_plan(void **state)
{
	(void)state;
	plan_deinit(&plan);
	arena_deinit(&code.arena);
	arena_deinit(&companions.arena);
	return 0;
}

static struct plan_site *add_site(const char *function, bool is_return)
{
	return vector_push(arena, &plan.sites,
			   (struct plan_site){.place = {.symbol = function, .anchor = function},
					      .is_entry = true,
					      .is_return = is_return,
					      .argument_words = 4});
}

static void add_number(struct plan_site *site, const struct expr *source)
{
	vector_push(arena, &site->captures, (struct capture){.source = source});
}

static const struct expr *argument(uint64_t index)
{
	return expr_leaf(arena, EXPR_ARGUMENT, index);
}

static const struct expr *member(const struct expr *pointer, uint64_t offset)
{
	return expr_load(arena, expr_offset(arena, expr_not_null(arena, pointer), offset), 8,
			 SPACE_KERNEL);
}

static const struct expr *compare(enum expr_kind kind, const struct expr *value, uint64_t number)
{
	return expr_holds(arena,
			  expr_binary(arena, kind, true, value, expr_constant(arena, number)));
}

static struct error *compile(bool is_trampoline)
{
	struct job_source source = {&plan, &options, NULL};

	return job_compile(&source, 0, is_trampoline, false, &code, &companions);
}

static void a_link_of_a_chain_is_one_step_and_chains_share_their_start(void **state)
{
	struct plan_site *site = add_site("f", false);

	(void)state;
	for (uint64_t i = 0; i < 8; i++)
		add_number(site, expr_bits(arena, member(member(member(argument(0), 8), 16), 8 * i),
					   0, 32, true));
	assert_null(compile(false));
	assert_int_equal(code.ops.count, 2 + 8);
	assert_int_equal(companions.jobs.count, 0);
}

static void comparisons_of_arguments_need_no_steps(void **state)
{
	struct plan_site *site = add_site("f", false);

	(void)state;
	options.scope.comm = "cat*";
	site->filter = expr_select(
		arena, compare(EXPR_LESS, expr_bits(arena, argument(1), 0, 32, true), 0),
		compare(EXPR_EQUAL, argument(2), 7), expr_constant(arena, 0));
	assert_null(compile(false));
	assert_int_equal(code.jobs.items[0].test_count, 3);
	assert_int_equal(code.ops.count, 0);
}

static void the_filter_and_then_the_limits_come_before_any_capture(void **state)
{
	struct plan_site *site = add_site("f", false);

	(void)state;
	options.sample = 2;
	add_number(site, member(argument(1), 0));
	site->filter = compare(EXPR_EQUAL, member(argument(0), 8), 7);
	assert_null(compile(false));
	assert_int_equal(code.ops.count, 4);
	assert_true(code.ops.items[1].flags & OP_REQUIRE);
	assert_int_equal(code.ops.items[2].code, OP_ADMIT);
	assert_true(code.ops.items[3].flags & OP_EMIT);
}

static void only_fexit_has_the_arguments_without_a_companion(void **state)
{
	(void)state;
	add_number(add_site("f", true), expr_at_entry(arena, argument(0)));
	assert_null(compile(true));
	assert_int_equal(companions.jobs.count, 0);
	assert_null(compile(false));
	assert_int_equal(companions.jobs.count, 1);
}

static void too_many_entry_values_are_refused(void **state)
{
	struct plan_site *site = add_site("f", true);

	(void)state;
	for (uint64_t i = 0; i <= ABI_ENTRY_VALUES; i++)
		add_number(site, expr_at_entry(arena, member(argument(0), 8 * i)));

	CLEANUP_ERROR struct error *error = compile(false);

	assert_non_null(error);
	assert_string_equal(error->message,
			    "cannot trace f%return: more than 128 values are needed "
			    "from the function's entry");
}

static void patterns_read_no_more_than_they_need(void **state)
{
	struct pattern pattern;
	uint8_t text[8];
	bool is_prefix;

	(void)state;
	assert_true(pattern_compile("a\\*[b*", true, &pattern));
	assert_int_equal(pattern_reach(&pattern, 4096), 5);
	assert_true(pattern_is_plain(&pattern, text, sizeof(text), &is_prefix));
	assert_memory_equal(text, "a*[b", 4);
	assert_true(is_prefix);
	assert_true(pattern_compile("*[]-a]", true, &pattern));
	assert_int_equal(pattern.last, 1);
	assert_int_equal(pattern_reach(&pattern, 4096), 4096);
	assert_true(pattern_compile(arena_printf(arena, "%256s", ""), false, &pattern));
	assert_false(pattern_compile(arena_printf(arena, "%257s", ""), false, &pattern));
}

static void each_site_goes_the_best_way_that_it_can(void **state)
{
	enum attach_kind kinds[16];

	(void)state;
	add_site("vfs_read", true);
	add_site("vfs_read", false)->is_entry = false;
	add_site("do_int3", false);
	add_number(add_site("vfs_write", false), expr_leaf(arena, EXPR_REGISTER, 0));
	add_number(add_site("vfs_open", false), argument(4));
	assert_null(route_sites(&plan, ATTACH_AUTO, NULL, kinds));
	assert_int_equal(kinds[0], ATTACH_FENTRY);
	for (size_t i = 1; i < plan.sites.count; i++)
		assert_int_equal(kinds[i], ATTACH_PMU);

	while (plan.sites.count < ARRAY_SIZE(kinds))
		add_site("vfs_mkdir", false);
	assert_null(route_sites(&plan, ATTACH_AUTO, NULL, kinds));
	assert_int_equal(kinds[0], ATTACH_FENTRY); /* One function's return slots would be few. */
	assert_int_equal(kinds[1], ATTACH_PMU);
	assert_int_equal(kinds[2], ATTACH_PMU);
	assert_int_equal(kinds[3], ATTACH_MULTI);
}

static void a_return_that_reads_a_register_keeps_other_hooks_off_its_function(void **state)
{
	enum attach_kind kinds[3];

	(void)state;
	add_site("vfs_read", true);
	add_number(add_site("vfs_read", true), expr_leaf(arena, EXPR_REGISTER, 5));
	add_site("vfs_write", true);
	assert_null(route_sites(&plan, ATTACH_AUTO, NULL, kinds));
	assert_int_equal(kinds[0], ATTACH_PMU);
	assert_int_equal(kinds[1], ATTACH_PMU);
	assert_int_equal(kinds[2], ATTACH_FENTRY);
}

static void a_forced_link_keeps_off_the_blacklist(void **state)
{
	enum attach_kind kind;

	(void)state;
	add_site("do_int3", false);

	CLEANUP_ERROR struct error *error = route_sites(&plan, ATTACH_FENTRY, NULL, &kind);

	assert_non_null(error);
	assert_non_null(strstr(error->message, "blacklisted"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_plan, end_plan)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_link_of_a_chain_is_one_step_and_chains_share_their_start),
		TEST(comparisons_of_arguments_need_no_steps),
		TEST(the_filter_and_then_the_limits_come_before_any_capture),
		TEST(only_fexit_has_the_arguments_without_a_companion),
		TEST(too_many_entry_values_are_refused),
		TEST(patterns_read_no_more_than_they_need),
		TEST(each_site_goes_the_best_way_that_it_can),
		TEST(a_return_that_reads_a_register_keeps_other_hooks_off_its_function),
		TEST(a_forced_link_keeps_off_the_blacklist),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
