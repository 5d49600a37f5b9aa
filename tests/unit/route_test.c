#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "attach/route.h"

static struct plan plan;
static struct arena *const arena = &plan.arena;

static int start_plan(void **state)
{
	(void)state;
	plan = (struct plan){0};
	vector_push(arena, &plan.images, (struct plan_image){.name = "vmlinux"});
	return 0;
}

static int end_plan(void **state)
{
	(void)state;
	plan_deinit(&plan);
	return 0;
}

static struct plan_site *add_site(const char *function, enum site_kind kind)
{
	return vector_push(arena, &plan.sites,
			   (struct plan_site){.place = {.symbol = function, .anchor = function},
					      .kind = kind,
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

static void each_site_gets_the_best_type_that_it_can(void **state)
{
	enum attach_method kinds[16];

	(void)state;
	add_site("vfs_read", SITE_RETURN);
	add_site("vfs_read", SITE_BODY);
	add_site("do_int3", SITE_ENTRY);
	add_number(add_site("vfs_write", SITE_ENTRY), expr_leaf(arena, EXPR_REGISTER, 0));
	add_number(add_site("vfs_open", SITE_ENTRY), argument(4));
	assert_null(route_sites(&plan, ATTACH_AUTO, NULL, kinds));
	assert_int_equal(kinds[0], ATTACH_FENTRY);
	for (size_t i = 1; i < plan.sites.count; i++)
		assert_int_equal(kinds[i], ATTACH_PMU);

	while (plan.sites.count < ARRAY_SIZE(kinds))
		add_site("vfs_mkdir", SITE_ENTRY);
	assert_null(route_sites(&plan, ATTACH_AUTO, NULL, kinds));
	assert_int_equal(kinds[0], ATTACH_FENTRY); /* One function's return slots would be few. */
	assert_int_equal(kinds[1], ATTACH_PMU);
	assert_int_equal(kinds[2], ATTACH_PMU);
	assert_int_equal(kinds[3], ATTACH_PMU); /* It is one of few that read values. */
	assert_int_equal(kinds[5], ATTACH_MULTI);
}

static void a_return_that_reads_a_register_keeps_other_hooks_off_its_function(void **state)
{
	enum attach_method kinds[3];

	(void)state;
	add_site("vfs_read", SITE_RETURN);
	add_number(add_site("vfs_read", SITE_RETURN), expr_leaf(arena, EXPR_REGISTER, 5));
	add_site("vfs_write", SITE_RETURN);
	assert_null(route_sites(&plan, ATTACH_AUTO, NULL, kinds));
	assert_int_equal(kinds[0], ATTACH_PMU);
	assert_int_equal(kinds[1], ATTACH_PMU);
	assert_int_equal(kinds[2], ATTACH_FENTRY);
}

static void a_named_site_keeps_fentry_beside_a_glob(void **state)
{
	enum attach_method kinds[20];

	(void)state;
	add_site("vfs_read", SITE_ENTRY);
	while (plan.sites.count < ARRAY_SIZE(kinds))
		add_site("vfs_mkdir", SITE_ENTRY)->from_glob = true;
	assert_null(route_sites(&plan, ATTACH_AUTO, NULL, kinds));
	assert_int_equal(kinds[0], ATTACH_FENTRY);
	assert_int_equal(kinds[1], ATTACH_MULTI);
}

static void fexit_does_not_move_the_frame_that_a_line_needs(void **state)
{
	struct plan_site *line = add_site("vfs_read", SITE_BODY);
	enum attach_method kinds[3];

	(void)state;
	line->entry = line->place;
	line->frame = expr_leaf(arena, EXPR_REGISTER, 7);
	add_site("vfs_read", SITE_RETURN);
	add_site("vfs_write", SITE_RETURN);
	assert_null(route_sites(&plan, ATTACH_AUTO, NULL, kinds));
	assert_int_equal(kinds[1], ATTACH_PMU);
	assert_int_equal(kinds[2], ATTACH_FENTRY);
}

static void a_forced_link_keeps_off_the_blacklist(void **state)
{
	enum attach_method kind;

	(void)state;
	add_site("do_int3", SITE_ENTRY);

	CLEANUP_ERROR struct error *error = route_sites(&plan, ATTACH_FENTRY, NULL, &kind);

	assert_non_null(error);
	assert_non_null(strstr(error->message, "blacklisted"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_plan, end_plan)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_site_gets_the_best_type_that_it_can),
		TEST(a_named_site_keeps_fentry_beside_a_glob),
		TEST(fexit_does_not_move_the_frame_that_a_line_needs),
		TEST(a_return_that_reads_a_register_keeps_other_hooks_off_its_function),
		TEST(a_forced_link_keeps_off_the_blacklist),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
