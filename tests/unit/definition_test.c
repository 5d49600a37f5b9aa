#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "output/definition.h"

static struct plan plan;
static struct plan_site *site;

#define NODE(kind_, ...) arena_new(&plan.arena, struct expr, .kind = EXPR_##kind_, __VA_ARGS__)
#define ARGUMENT(index) NODE(ARGUMENT, .number = (index))
#define PLUS(base, offset) expr_offset(&plan.arena, base, offset)
#define LOAD(base, offset, size) expr_load(&plan.arena, PLUS(base, offset), size, SPACE_BY_ADDRESS)
#define POINTER(base) expr_not_null(&plan.arena, base)
#define BITS(value, first, count, is_signed) expr_bits(&plan.arena, value, first, count, is_signed)
#define CAPTURE(kind_, ...) add_capture((struct capture){.kind = CAPTURE_##kind_, __VA_ARGS__})
#define FORMAT(kind_, ...) ((struct plan_format){.kind = FORMAT_##kind_, __VA_ARGS__})
#define NUMBER(kind_, bits_, value)                                                                \
	((struct plan_format){.kind = FORMAT_##kind_,                                              \
			      .bits = (bits_),                                                     \
			      .capture = CAPTURE(NUMBER, .source = (value))})
#define STRING(...) FORMAT(STRING, .capture = CAPTURE(STRING, __VA_ARGS__))

static uint32_t add_capture(struct capture capture)
{
	vector_push(&plan.arena, &site->captures, capture);
	return (uint32_t)site->captures.count - 1;
}

static void add_site(uint64_t offset)
{
	site = vector_push(
		&plan.arena, &plan.sites,
		(struct plan_site){.place = {"f", 0, "_text", offset, 0}, .kind = SITE_ENTRY});
}

static int start_plan(void **state)
{
	(void)state;
	plan_deinit(&plan);
	plan = (struct plan){0};
	vector_push(&plan.arena, &plan.images, (struct plan_image){.name = "vmlinux"});
	vector_push(&plan.arena, &plan.events, (struct plan_event){.name = "f"});
	add_site(100);
	return 0;
}

static void show(struct plan_format format)
{
	site->values.count = 0;
	vector_push(&plan.arena, &site->values, (struct plan_value){.name = "v", .format = format});
}

/* The lines, or the error's message. */
static const char *lines(void)
{
	CLEANUP_TEXT struct text out = {0};
	CLEANUP_ERROR struct error *error = definition_print(&plan, &out);

	assert_true(!error || !out.length);
	return arena_strdup(&plan.arena, error ? error->message : text_string(&out));
}

static void assert_fetch(struct plan_format format, const char *fetch)
{
	show(format);
	assert_string_equal(lines(),
			    arena_printf(&plan.arena, "p:probe/f _text+100 v=%s\n", fetch));
}

static void assert_refused(struct plan_format format, const char *cause)
{
	show(format);
	if (!starts_with(lines(), "kprobe_events cannot say f") || !strstr(lines(), cause))
		fail_msg("expected '%s' in: %s", cause, lines());
}

static void numbers_keep_their_place_width_and_sign(void **state)
{
	const struct expr *di = ARGUMENT(0);

	(void)state;
	assert_fetch(NUMBER(UNSIGNED, 64, ARGUMENT(2)), "%dx:u64");
	assert_fetch(NUMBER(SIGNED, 32, BITS(ARGUMENT(7), 0, 32, true)), "+16(%sp):s32");
	assert_fetch(NUMBER(HEX, 16, LOAD(POINTER(LOAD(di, 8, 8)), -4, 2)), "-4(+8(%di)):x16");
	assert_fetch(NUMBER(SIGNED, 64, LOAD(di, 0, 4)), "+0(%di):u32");
	assert_fetch(NUMBER(SIGNED, 64, BITS(LOAD(di, 0, 4), 0, 32, true)), "+0(%di):s32");
	assert_fetch(NUMBER(UNSIGNED, 32, BITS(LOAD(di, 19, 1), 4, 1, false)), "+19(%di):b1@4/8");
	assert_fetch(NUMBER(UNSIGNED, 64, BITS(di, 30, 4, false)), "%di:b4@30/64");
	assert_fetch(NUMBER(SIGNED, 32, BITS(LOAD(di, 4, 4), 8, 16, true)), "+5(%di):s16");
	assert_fetch(NUMBER(BOOL, 8, NODE(CONSTANT, .number = 1)), "\\1:u8");
	assert_fetch(NUMBER(SYMBOL, 64, LOAD(NODE(ADDRESS, .name = "_text"), 7, 8)),
		     "@_text+7:symbol");
	assert_fetch(NUMBER(HEX, 8, expr_load(&plan.arena, di, 1, SPACE_USER)), "+u0(%di):x8");
}

static void strings_and_arrays_are_read_at_their_address(void **state)
{
	const struct expr *di = POINTER(ARGUMENT(0));
	struct plan_format numbers = FORMAT(ARRAY), strings = FORMAT(ARRAY);
	uint32_t bytes = CAPTURE(BYTES, .source = PLUS(di, 8), .size = 6);

	(void)state;
	assert_fetch(STRING(.source = LOAD(di, 0, 8)), "+0(+0(%di)):string");
	assert_fetch(STRING(.source = PLUS(di, 56), .size = 32), "+56(%di):string");
	assert_fetch(STRING(.source = di, .space = SPACE_USER), "+0(%di):ustring");
	assert_fetch(FORMAT(STRING, .capture = CAPTURE(COMM)), "$comm:string");
	assert_fetch(FORMAT(LITERAL, .text = "hi"), "\\\"hi\":string");
	for (uint32_t i = 0; i < 3; i++) {
		vector_push(&plan.arena, &numbers.children,
			    FORMAT(SIGNED, .capture = bytes, .first_bit = 16 * i, .bits = 16));
		vector_push(&plan.arena, &strings.children,
			    STRING(.source = LOAD(di, 8 + 8 * i, 8)));
	}
	assert_fetch(numbers, "+8(%di):s16[3]");
	assert_fetch(strings, "+8(%di):string[3]");
	strings.children.items[2] = STRING(.source = LOAD(di, 32, 8));
	assert_refused(strings, "side by side");
}

static void what_the_kernel_cannot_say_is_refused_by_cause(void **state)
{
	const struct expr *di = NODE(REGISTER, .number = 5), *deep = di;

	(void)state;
	site->kind = SITE_BODY;
	assert_refused(NUMBER(HEX, 64, PLUS(di, 40)), "computed value, here %di+40");
	assert_refused(NUMBER(HEX, 64, NODE(AT_ENTRY, .left = di)), "entry value");
	assert_refused(NUMBER(HEX, 64, NODE(LATENCY)), "$latency");
	assert_refused(NUMBER(HEX, 64, LOAD(NODE(CURRENT), 8, 8)), "$current");
	assert_refused(NUMBER(HEX, 64, LOAD(LOAD(di, 0, 4), 0, 8)), "pointer of 4 bytes");
	assert_refused(NUMBER(SIGNED, 32, BITS(LOAD(di, 0, 1), 1, 3, true)), "no sign");
	assert_refused(NUMBER(HEX, 64, BITS(di, 0, 32, true)), "extend");
	assert_refused(NUMBER(BIG_ENDIAN, 16, di), "big-endian");
	assert_refused(FORMAT(STRING, .capture = CAPTURE(PATH, .source = di)), "full path");
	assert_refused(STRING(.source = di, .length = di), "length");
	assert_refused(FORMAT(LITERAL, .text = "a b"), "space");
	for (int i = 0; i < 9; i++)
		deep = LOAD(deep, 1000, 8);
	assert_refused(NUMBER(HEX, 64, deep), "63 bytes");
	site->filter = di;
	assert_refused(NUMBER(HEX, 64, di), "filters");
}

static void sites_share_an_event_only_if_their_values_agree(void **state)
{
	(void)state;
	plan.events.items->name = "f.isra.0";
	show(NUMBER(HEX, 8, ARGUMENT(0)));
	add_site(200);
	show(FORMAT(UNAVAILABLE));
	add_site(300);
	show(NUMBER(HEX, 8, ARGUMENT(1)));
	assert_string_equal(lines(), "p:probe/f_isra_0 _text+100 v=%di:x8\n"
				     "p:probe/f_isra_0_1 _text+200\n"
				     "p:probe/f_isra_0 _text+300 v=%si:x8\n");
}

static void modules_and_programs_have_their_own_places(void **state)
{
	(void)state;
	site->kind = SITE_RETURN;
	site->max_active = 20;
	site->place.anchor = "g";
	plan.images.items[0] = (struct plan_image){.kind = IMAGE_MODULE, .name = "m"};
	show(NUMBER(HEX, 64, NODE(RETURN_VALUE)));
	assert_string_equal(lines(), "r20:probe/f m:g+100 v=$retval:x64\n");
	site->place = (struct plan_place){"f", 0, NULL, 0x1100, 0x401100};
	site->semaphore = 0x30;
	plan.images.items[0] =
		(struct plan_image){IMAGE_USER, "/l/libc.so.6", "/l/libc.so.6", NULL, NULL};
	show(NUMBER(HEX, 8, LOAD(NODE(AT_ENTRY, .left = NODE(ADDRESS, .number = 0x405000)), 1, 1)));
	assert_string_equal(lines(), "r:probe_libc/f /l/libc.so.6:0x1100(0x30) v=@+0x5001:x8\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(numbers_keep_their_place_width_and_sign, start_plan),
		cmocka_unit_test_setup(strings_and_arrays_are_read_at_their_address, start_plan),
		cmocka_unit_test_setup(what_the_kernel_cannot_say_is_refused_by_cause, start_plan),
		cmocka_unit_test_setup(sites_share_an_event_only_if_their_values_agree, start_plan),
		cmocka_unit_test_setup(modules_and_programs_have_their_own_places, start_plan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
