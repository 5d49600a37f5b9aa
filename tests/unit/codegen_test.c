#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "codegen/dispatch.h"
#include "plan/pattern.h"

static struct plan plan;
static struct code_source source;
static struct code_options options;
static struct code code, at_entry;
static struct arena *const arena = &plan.arena;

static int start_plan(void **state)
{
	(void)state;
	plan = (struct plan){0};
	code = at_entry = (struct code){0};
	source = (struct code_source){.plan = &plan, .string_max = 4096};
	options = (struct code_options){.is_alone = true};
	vector_push(arena, &plan.images, (struct plan_image){.name = "vmlinux"});
	return 0;
}

static int end_plan(void **state)
{
	(void)state;
	plan_deinit(&plan);
	code_deinit(&code);
	code_deinit(&at_entry);
	return 0;
}

static struct plan_site *add_site(enum site_kind kind)
{
	return vector_push(arena, &plan.sites,
			   (struct plan_site){.kind = kind,
					      .place = {.symbol = "f", .anchor = "f"},
					      .argument_words = 4});
}

static void add_number(struct plan_site *site, const struct expr *number)
{
	vector_push(arena, &site->captures, (struct capture){.source = number});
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

static const struct routine *generate(void)
{
	for (uint32_t site = 0; site < plan.sites.count; site++) {
		assert_null(code_add_site(&source, site, &options, false, &code));
		assert_null(code_add_site(&source, site, &options, true, &at_entry));
	}
	return code.sites.items[code.sites.count - 1].routine;
}

/* A letter for each call: r for a read of kernel memory, a for the limits, ? for any other. */
static const char *calls_in(const instruction_vector *instructions)
{
	const char *calls = "";

	vector_for_each(insn, instructions) {
		bool reads = !insn->src_reg && insn->imm == BPF_FUNC_probe_read_kernel;
		bool admits = insn->src_reg && insn->imm == RUNTIME_IS_ADMITTED;

		if (insn->code == (BPF_JMP | BPF_CALL))
			calls = arena_printf(arena, "%s%c", calls,
					     reads    ? 'r'
					     : admits ? 'a'
						      : '?');
	}
	return calls;
}

static void chains_share_their_start(void **state)
{
	struct plan_site *site = add_site(SITE_ENTRY);

	(void)state;
	for (uint64_t i = 0; i < 8; i++)
		add_number(site, member(member(member(argument(0), 8), 16), 8 * i));
	assert_string_equal(calls_in(&generate()->body), "rrrrrrrrrr");
	assert_int_equal(at_entry.sites.count, 0);
}

static void tests_of_registers_are_in_the_guard_alone(void **state)
{
	(void)state;
	add_site(SITE_ENTRY);

	size_t plain_size = generate()->body.count;

	plan.sites.items[0].filter = expr_select(
		arena, compare(EXPR_LESS, expr_bits(arena, argument(1), 0, 32, true), 0),
		compare(EXPR_EQUAL, argument(2), 7), expr_constant(arena, 0));

	const struct routine *routine = generate();

	assert_int_not_equal(routine->guard.count, 0);
	assert_true(routine->leaves_r1);
	assert_int_equal(routine->body.count, plain_size);
}

static void the_filter_and_then_the_limits_come_before_any_capture(void **state)
{
	struct plan_site *site = add_site(SITE_ENTRY);

	(void)state;
	source.has_limits = true;
	add_number(site, member(member(argument(1), 0), 0));
	add_number(site, member(argument(0), 8));
	site->filter = compare(EXPR_EQUAL, member(argument(0), 8), 7);
	assert_string_equal(calls_in(&generate()->body), "rarr");
}

static void a_guard_that_could_sleep_reads_no_memory(void **state)
{
	(void)state;
	add_site(SITE_ENTRY)->filter = compare(EXPR_EQUAL, member(argument(0), 8), 7);
	assert_string_equal(calls_in(&generate()->guard), "r");
	options.form.is_sleepable = true;
	assert_int_equal(generate()->guard.count, 0);
}

static void sites_with_equal_code_share_a_routine(void **state)
{
	struct dispatch dispatch = {.site_count = 3, .settings = &(struct settings){0}};

	(void)state;
	options.is_alone = false;
	for (uint64_t i = 0; i < 3; i++)
		add_number(add_site(SITE_ENTRY), argument(i % 2));
	generate();
	dispatch.sites = code.sites.items;
	dispatch_write(&dispatch);
	for (uint64_t i = 0; i < 3; i++)
		assert_int_equal(dispatch.cookies[i],
				 i | COOKIE_STARTS_FUNCTION | i % 2 << COOKIE_ROUTINE_SHIFT);
	dispatch_deinit(&dispatch);
}

static void a_large_body_is_cut_into_parts_and_has_its_own_program(void **state)
{
	(void)state;
	add_site(SITE_ENTRY);

	struct plan_site *site = add_site(SITE_ENTRY);

	for (uint64_t i = 0; i < PLAN_MAX_CAPTURES; i++)
		add_number(site, member(member(argument(0), 8 * i), 0));
	assert_in_range(generate()->parts.count, 2, 8);
	assert_false(dispatch_fits(code.sites.items, 2));
	assert_true(dispatch_fits(code.sites.items + 1, 1));
}

static void add_strings(struct plan_site *site, uint64_t first, uint64_t count)
{
	for (uint64_t i = first; i < first + count; i++)
		vector_push(arena, &site->captures,
			    (struct capture){.kind = CAPTURE_STRING,
					     .source = expr_offset(arena, argument(0), i)});
}

static void the_verifier_follows_few_calls_at_once(void **state)
{
	(void)state;
	for (uint64_t i = 0; i < 4; i++)
		add_strings(add_site(SITE_ENTRY), i, 30);
	add_strings(add_site(SITE_ENTRY), 0, 150);

	const struct routine *large = generate();

	assert_true(dispatch_fits(code.sites.items, 3));
	assert_false(dispatch_fits(code.sites.items, 4));
	assert_int_equal(large->parts.count, 2);
	assert_int_equal(count_runtime_calls(large->parts.items), MAX_RUNTIME_CALLS + 1);
}

static void only_fexit_has_the_arguments_without_an_entry_probe(void **state)
{
	(void)state;
	add_number(add_site(SITE_RETURN), expr_at_entry(arena, argument(0)));
	options.form.is_trampoline = true;
	generate();
	assert_int_equal(at_entry.sites.count, 0);
	options.form.is_trampoline = false;
	generate();
	assert_int_equal(at_entry.sites.count, 1);
}

static void too_many_entry_values_are_refused(void **state)
{
	struct plan_site *site = add_site(SITE_RETURN);

	(void)state;
	for (uint64_t i = 0; i <= ABI_ENTRY_VALUES; i++)
		add_number(site, expr_at_entry(arena, member(argument(0), 8 * i)));

	CLEANUP_ERROR struct error *error = steps_measure(&source, &(struct code_needs){0});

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

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_plan, end_plan)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(chains_share_their_start),
		TEST(tests_of_registers_are_in_the_guard_alone),
		TEST(the_filter_and_then_the_limits_come_before_any_capture),
		TEST(a_guard_that_could_sleep_reads_no_memory),
		TEST(sites_with_equal_code_share_a_routine),
		TEST(a_large_body_is_cut_into_parts_and_has_its_own_program),
		TEST(the_verifier_follows_few_calls_at_once),
		TEST(only_fexit_has_the_arguments_without_an_entry_probe),
		TEST(too_many_entry_values_are_refused),
		TEST(patterns_read_no_more_than_they_need),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
