/* Random syntax trees, from a fixed seed, parse back from their printed text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "tests/unit/spec_tree.h"

enum {
	TREES = 20000
};

static struct arena arena;
static unsigned short seed[3] = {1, 2, 3};

static uint32_t below(size_t limit)
{
	return (uint32_t)((size_t)nrand48(seed) % limit);
}

#define ONE_OF(type, ...)                                                                          \
	(((type[]){__VA_ARGS__})[below(sizeof((type[]){__VA_ARGS__}) / sizeof(type))])

static uint64_t any_number(void)
{
	return ONE_OF(uint64_t, 0, 8, below(5000), -(uint64_t)below(99), INT64_MAX,
		      UINT64_C(1) << 63);
}

static const char *any_word(void)
{
	return ONE_OF(const char *, "a", "p", "r", "r5", "if", "user", "u8", "len_t", "sdt_x",
		      "_9");
}

/* Text full of what is syntax elsewhere. */
static const char *any_text(void)
{
	static const char characters[] = "ap0x_. :@+;=%\"'\\()<>[]{}*?/#-";
	char text[8] = {0};

	for (size_t i = 1 + below(sizeof(text) - 1); i--;)
		text[i] = characters[below(sizeof(characters) - 1)];
	return below(3) ? arena_strdup(&arena, text) : any_word();
}

static struct c_type any_type(void)
{
	struct c_type type = {
		.tag = ONE_OF(const char *, NULL, NULL, "struct", "union", "enum"),
		.name = any_word(),
		.pointers = below(3),
		.is_const = !below(3),
	};

	if (!type.tag && !below(3))
		type.name = "unsigned long";
	return type;
}

static const struct fetch *any_fetch(uint32_t depth);

static struct show any_show(uint32_t depth)
{
	struct show show = {.kind = 1 + below(SHOW_RAW)};

	if (show.kind == SHOW_UNSIGNED || show.kind == SHOW_SIGNED || show.kind == SHOW_HEX)
		show.bits = ONE_OF(uint32_t, 0, 8, 16, 32, 64);
	if (show.kind == SHOW_BIG_ENDIAN || show.kind == SHOW_BITFIELD)
		show.bits = ONE_OF(uint32_t, 16, 32, 64);
	if (show.kind == SHOW_BITFIELD) {
		show.bit_width = 1 + below(8);
		show.bit_offset = below(9);
	}
	if (show.kind == SHOW_ENUM || show.kind == SHOW_FLAGS)
		show.family = ONE_OF(const char *, NULL, "O_", "ns::color");

	if (show.kind == SHOW_RAW)
		return show;

	const struct fetch *size = any_fetch(depth);

	if (size->kind == FETCH_NUMBER)
		size = arena_new(&arena, struct fetch, .kind = FETCH_VARIABLE, .name = "n");
	if (show.kind == SHOW_BYTES || (show.kind == SHOW_STRING && below(2)))
		show.length = size;
	else if (!below(4))
		show.computed_count = size;
	else if (!below(4))
		show.is_open = true;
	else
		show.count = below(3);
	return show;
}

static void choose_number(struct fetch *fetch)
{
	fetch->literal = below(LITERAL_UNSIGNED_LONG + 1);
	fetch->number = any_number();
	if (fetch->literal == LITERAL_INT)
		fetch->number = (uint64_t)(int16_t)fetch->number;
	if (fetch->literal == LITERAL_UNSIGNED)
		fetch->number = (uint32_t)fetch->number;
	fetch->is_negative = (int64_t)fetch->number < 0 &&
			     fetch->literal != LITERAL_UNSIGNED_LONG &&
			     (fetch->literal != LITERAL_RAW || below(2));
}

static const struct fetch *any_fetch(uint32_t depth)
{
	struct fetch fetch = {.kind = below(FETCH_MEMORY)};

	if (depth && below(4)) {
		fetch.kind = below(3) ? FETCH_MEMORY + below(FETCH_CHOICE + 1 - FETCH_MEMORY)
				      : FETCH_BINARY;
		fetch.operand = any_fetch(depth - 1);
	}
	switch (fetch.kind) {
	case FETCH_VARIABLE:
	case FETCH_REGISTER:
	case FETCH_ARROW:
	case FETCH_DOT:
		fetch.name = any_word();
		break;
	case FETCH_TASK:
		fetch.name = ONE_OF(const char *, "pid", "now", "cgroup");
		break;
	case FETCH_WRITTEN:
		fetch.name = ONE_OF(const char *, "old", "new");
		break;
	case FETCH_START:
		fetch.name = any_word();
		break;
	case FETCH_ARGUMENT:
	case FETCH_STACK_WORD:
		fetch.number = 1 + below(SPEC_MAX_WORD);
		break;
	case FETCH_TEXT:
		fetch.name = any_text();
		break;
	case FETCH_CAST:
		fetch.cast = any_type();
		fetch.cast.member = ONE_OF(const char *, NULL, NULL, "a.b");
		break;
	case FETCH_NUMBER:
		choose_number(&fetch);
		break;
	case FETCH_SYMBOL:
	case FETCH_ADDRESS:
	case FETCH_FILE_OFFSET:
	case FETCH_MEMORY:
		fetch.number = any_number();
		fetch.name = fetch.kind == FETCH_SYMBOL ? any_text() : NULL;
		fetch.is_user = fetch.kind == FETCH_MEMORY && below(2);
		break;
	case FETCH_TYPED:
		fetch.show = any_show(depth - 1);
		fetch.is_user = !below(4);
		break;
	case FETCH_UNARY:
		fetch.operation = below(OPERATOR_MULTIPLY);
		break;
	case FETCH_BINARY:
		fetch.operation = OPERATOR_MULTIPLY + below(OPERATORS - OPERATOR_MULTIPLY);
		fetch.right = any_fetch(depth - 1);
		break;
	case FETCH_CHOICE:
		fetch.otherwise = any_fetch(depth - 1);
		fetch.right = below(4) ? any_fetch(depth - 1) : NULL;
		break;
	case FETCH_INDEX:
		fetch.right = any_fetch(depth - 1);
		break;
	default:
		break;
	}
	return arena_copy(&arena, &fetch, sizeof(fetch));
}

static struct spec_value any_value(void)
{
	if (!below(10))
		return (struct spec_value){.kind = below(2) ? VALUE_PARAMS : VALUE_VARS};
	struct spec_value value = value_of_fetch(any_fetch(4));

	value.name = below(2) ? NULL : any_word();
	return value;
}

static void choose_suffix(struct point *point, bool is_kernel_syntax)
{
	uint32_t choice = point->kind == POINT_SOURCE ? below(2) : below(5);

	if (choice == 0 && !is_kernel_syntax) {
		point->has_line = true;
		point->line = below(900);
	} else if (choice == 1 && !is_kernel_syntax) {
		point->pattern = ONE_OF(const char *, "a = \"b\"*", "if (\\*p", "x%return;'");
	} else {
		point->has_offset = below(2);
		point->offset = point->has_offset ? any_number() : 0;
		point->is_return = below(2);
	}
}

static struct point any_point(bool is_kernel_syntax)
{
	struct point point = {
		.kind = is_kernel_syntax ? ONE_OF(enum point_kind, POINT_FUNCTION, POINT_ADDRESS,
						  POINT_FILE_OFFSET)
					 : ONE_OF(enum point_kind, POINT_FUNCTION, POINT_FUNCTION,
						  POINT_SOURCE, POINT_SDT),
	};

	if (point.kind != POINT_SOURCE && point.kind != POINT_ADDRESS)
		point.name = any_text();
	if (point.kind == POINT_SDT) {
		point.provider = any_word();
	} else if (point.kind == POINT_ADDRESS || point.kind == POINT_FILE_OFFSET) {
		point.offset = any_number();
		point.semaphore = point.name ? any_number() : 0;
		point.is_return = below(2);
	} else {
		point.module = below(3) ? NULL : any_word();
		if (!point.name || (!is_kernel_syntax && below(2)))
			point.file = below(2) ? any_text() : "fs/a.c";
		point.is_glob = point.name && !below(4);
		if (point.is_glob)
			point.name = ONE_OF(const char *, "a*", "[a-c]?", "f(\\*)<*>", "n::* x");
		choose_suffix(&point, is_kernel_syntax);
	}
	return point;
}

static void printed_specs_parse_back(void **state)
{
	(void)state;
	for (size_t i = 0; i < TREES; i++) {
		struct spec spec = {.is_kernel_syntax = !below(3)};

		spec.point = any_point(spec.is_kernel_syntax);
		spec.event = below(2) ? any_word() : NULL;
		spec.group = spec.event && below(2) ? any_word() : NULL;
		spec.max_active = spec.is_kernel_syntax && spec.point.is_return ? below(3) : 0;
		for (uint32_t count = below(4); count; count--)
			vector_push(&arena, &spec.values, any_value());
		spec.filter = below(2) ? any_fetch(4) : NULL;
		assert_true(spec_survives_printing(&arena, &spec));
		arena_deinit(&arena);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(printed_specs_parse_back)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
