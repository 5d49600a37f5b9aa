/*
 * The compiler is the oracle: each test calls a routine that records its registers and stack
 * through some prototype, and then looks for the arguments where the layout says they are.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "arch/convention.h"
#include "arch/registers.h"

/* The six argument registers, then the stack above the return address. */
uint64_t recorded_words[MAX_ARGUMENT_REGISTERS + 16];
void record_words(void);

__asm__(".pushsection .text\n"
	"record_words:\n"
	"	lea recorded_words(%rip), %r11\n"
	"	.set at, 0\n"
	"	.irp register, rdi, rsi, rdx, rcx, r8, r9\n"
	"	mov %\\register, at(%r11)\n"
	"	.set at, at + 8\n"
	"	.endr\n"
	"	.rept 16\n"
	"	mov at - 40(%rsp), %rax\n"
	"	mov %rax, at(%r11)\n"
	"	.set at, at + 8\n"
	"	.endr\n"
	"	mov %rdi, %rax\n"
	"	ret\n"
	".popsection\n");

static void (*volatile recorder)(void) = record_words;
#define CALL(result, ...) ((result(*)(__VA_ARGS__))recorder)

static struct arena arena;

static const struct type char_type = {.kind = TYPE_INTEGER, .size = 1};
static const struct type int_type = {.kind = TYPE_INTEGER, .size = 4};
static const struct type long_type = {.kind = TYPE_INTEGER, .size = 8};
static const struct type int128_type = {.kind = TYPE_INTEGER, .size = 16};
static const struct type float_type = {.kind = TYPE_FLOAT, .size = 4};
static const struct type double_type = {.kind = TYPE_FLOAT, .size = 8};
static const struct type long_double_type = {.kind = TYPE_FLOAT, .size = 16, .name = "long double"};

#define L (&long_type)
#define D (&double_type)
#define FIELD(structure, field, field_type)                                                        \
	((struct member){.type = (field_type), .first_bit = offsetof(struct structure, field) * 8})
#define STRUCT(structure, ...)                                                                     \
	struct_of(sizeof(struct structure), (struct member[]){__VA_ARGS__, {0}})
#define LAYOUT(result, ...) layout_of(result, (const struct type *[]){__VA_ARGS__, NULL})

static struct type *struct_of(size_t size, const struct member *members)
{
	struct type *type = arena_new(&arena, struct type, .kind = TYPE_STRUCT, .size = size);

	for (; members && members->type; members++)
		vector_push(&arena, &type->members, *members);
	return type;
}

static const struct type *array_of(const struct type *element, uint64_t count)
{
	return arena_new(&arena, struct type, .kind = TYPE_ARRAY, .target = element,
			 .count = count);
}

static struct call_layout layout_of(const struct type *result, const struct type **parameters)
{
	struct type function = {.kind = TYPE_FUNCTION, .target = result};
	struct call_layout layout;

	for (; *parameters; parameters++)
		vector_push(&arena, &function.members, (struct member){.type = *parameters});
	assert_null(call_layout_init(&arena, &function, &layout));
	return layout;
}

static void assert_holds(const struct location *location, const void *bytes, size_t size)
{
	const struct expr *expr = location->expr;

	if (location->kind == LOCATION_VALUE) {
		assert_int_equal(expr->kind, EXPR_ARGUMENT);
		assert_memory_equal(&recorded_words[expr->number], bytes, size);
	} else if (location->kind == LOCATION_MEMORY) {
		assert_int_equal(expr->kind, EXPR_ADD);
		assert_int_equal(expr->left->number, arch->registers->stack_pointer);
		assert_memory_equal((char *)&recorded_words[arch->registers->argument_count] +
					    expr->right->number - arch->return_address_size,
				    bytes, size);
	} else {
		assert_int_equal(location->kind, LOCATION_PIECES);
		assert_int_not_equal(location->pieces.count, 0);
		vector_for_each(piece, &location->pieces)
			assert_holds(&piece->location, (const char *)bytes + piece->first_bit / 8,
				     piece->bits / 8);
	}
}

#define assert_parameter(layout, index, value)                                                     \
	assert_holds(&(layout).parameters[index], (__typeof__(value)[]){value}, sizeof(value))

struct pair {
	long a, b;
};

struct triple {
	long a[3];
};

struct mixed {
	double a;
	long b;
};

#define PAIR STRUCT(pair, FIELD(pair, a, L), FIELD(pair, b, L))
#define TRIPLE STRUCT(triple, FIELD(triple, a, array_of(L, 3)))
#define MIXED STRUCT(mixed, FIELD(mixed, a, D), FIELD(mixed, b, L))

static void integers_spill_to_the_stack(void **state)
{
	struct call_layout layout = LAYOUT(L, L, L, L, L, L, L, &char_type, &int_type);

	(void)state;
	CALL(long, long, long, long, long, long, long, char, int)(1, 2, 3, 4, 5, 6, 7, -8);
	for (long i = 0; i < 6; i++)
		assert_parameter(layout, i, i + 1);
	assert_parameter(layout, 6, (char)7);
	assert_parameter(layout, 7, -8);
	assert_int_equal(layout.words, 8);
	assert_true(layout.is_sequential);
	assert_int_equal(layout.result.expr->kind, EXPR_RETURN_VALUE);
}

static void a_struct_takes_two_registers_or_none(void **state)
{
	struct call_layout layout = LAYOUT(&type_void, PAIR, L, L, L, PAIR, L);
	struct pair first = {11, 12}, second = {21, 22};

	(void)state;
	CALL(void, struct pair, long, long, long, struct pair, long)(first, 1, 2, 3, second, 4);
	assert_parameter(layout, 0, first);
	assert_parameter(layout, 3, (long)3);
	assert_parameter(layout, 4, second);
	assert_parameter(layout, 5, (long)4);
	assert_false(layout.is_sequential);
	assert_int_equal(layout.result.kind, LOCATION_NONE);
	assert_true(LAYOUT(&type_void, L, PAIR, L).is_sequential);
}

static void floats_take_no_integer_register(void **state)
{
	struct shared {
		float a;
		int b;
	} shared = {1.5f, 31};
	const struct type *type =
		STRUCT(shared, FIELD(shared, a, &float_type), FIELD(shared, b, &int_type));
	struct call_layout layout = LAYOUT(&type_void, D, MIXED, type, L);
	struct mixed mixed = {2.5, 41};

	(void)state;
	CALL(void, double, struct mixed, struct shared, long)(0.5, mixed, shared, 51);
	assert_int_equal(layout.parameters[0].kind, LOCATION_NONE);
	assert_int_equal(layout.parameters[1].pieces.count, 1);
	assert_parameter(layout, 1, mixed);
	assert_parameter(layout, 2, shared);
	assert_parameter(layout, 3, (long)51);
	assert_false(layout.is_sequential);
}

static void vector_registers_run_out_too(void **state)
{
	struct call_layout layout = LAYOUT(&type_void, D, D, D, D, D, D, D, D, MIXED, D, L);
	struct mixed mixed = {2.5, 41};

	(void)state;
	CALL(void, double, double, double, double, double, double, double, double, struct mixed,
	     double, long)
	(1, 2, 3, 4, 5, 6, 7, 8, mixed, 9.5, 10);
	assert_int_equal(layout.parameters[8].pieces.count, 2);
	assert_parameter(layout, 8, mixed);
	assert_parameter(layout, 9, (double)9.5);
	assert_parameter(layout, 10, (long)10);
}

static void large_packed_and_aligned_values_go_on_the_stack(void **state)
{
	struct __attribute__((packed)) packed {
		char a;
		int b;
	} packed = {1, 0x12345678};
	struct __attribute__((aligned(16))) aligned {
		long a[4];
	} aligned = {{5, 6, 7, 8}};
	const struct type *packed_type =
		STRUCT(packed, FIELD(packed, a, &char_type), FIELD(packed, b, &int_type));
	struct type *aligned_type = STRUCT(aligned, FIELD(aligned, a, array_of(L, 4)));
	struct triple triple = {{11, 12, 13}};

	(void)state;
	aligned_type->alignment = 16;
	struct call_layout layout =
		LAYOUT(&type_void, TRIPLE, &long_double_type, packed_type, aligned_type, L, TRIPLE);

	CALL(void, struct triple, long double, struct packed, struct aligned, long, struct triple)
	(triple, 1, packed, aligned, 9, triple);
	assert_parameter(layout, 0, triple);
	assert_parameter(layout, 2, packed);
	assert_parameter(layout, 3, aligned);
	assert_parameter(layout, 4, (long)9);
	assert_parameter(layout, 5, triple);
}

static void a_large_result_takes_the_first_register(void **state)
{
	struct call_layout layout = LAYOUT(TRIPLE, L, &int128_type);
	__int128 wide = (__int128)3 << 64 | 4;

	(void)state;
	CALL(struct triple, long, __int128)(77, wide);
	assert_parameter(layout, 0, (long)77);
	assert_parameter(layout, 1, wide);
	assert_int_equal(layout.result.kind, LOCATION_MEMORY);
	assert_int_equal(layout.result.expr->kind, EXPR_RETURN_VALUE);
}

static void small_results_come_back_in_registers(void **state)
{
	struct location pair = LAYOUT(PAIR, L).result, mixed = LAYOUT(MIXED, L).result;
	struct call_layout x87 = LAYOUT(&long_double_type, L);

	(void)state;
	assert_int_equal(pair.pieces.items[0].location.expr->kind, EXPR_RETURN_VALUE);
	assert_string_equal(register_name(pair.pieces.items[1].location.expr->number), "dx");
	assert_int_equal(mixed.pieces.items[0].first_bit, 64);
	assert_int_equal(mixed.pieces.items[0].location.expr->kind, EXPR_RETURN_VALUE);
	assert_int_equal(LAYOUT(D, L).result.kind, LOCATION_NONE);
	assert_int_equal(x87.result.kind, LOCATION_NONE);
	assert_int_equal(x87.parameters[0].expr->number, 0);
}

static void empty_structs_and_classes_by_reference(void **state)
{
	struct type *class = TRIPLE;

	(void)state;
	class->is_passed_by_reference = true;
	struct call_layout layout = LAYOUT(class, struct_of(0, NULL), struct_of(1, NULL), class, L);

	assert_int_equal(layout.parameters[0].kind, LOCATION_NONE);
	assert_int_equal(layout.parameters[1].kind, LOCATION_NONE);
	assert_int_equal(layout.parameters[2].kind, LOCATION_MEMORY);
	assert_int_equal(layout.parameters[2].expr->number, 1);
	assert_int_equal(layout.parameters[3].expr->number, 2);
}

static void doubt_gives_no_location(void **state)
{
	struct type *declared = struct_of(0, NULL), *cyclic = struct_of(8, NULL);

	(void)state;
	declared->is_declaration = true;
	for (int i = 0; i < 2; i++)
		vector_push(&arena, &cyclic->members, (struct member){.type = cyclic});
	const struct type *doubtful[] = {&type_unknown, declared, cyclic, array_of(&int_type, 4)};

	for (size_t i = 0; i < ARRAY_SIZE(doubtful); i++) {
		struct call_layout layout = LAYOUT(L, L, doubtful[i], L);

		assert_int_equal(layout.parameters[0].kind, LOCATION_VALUE);
		assert_int_equal(layout.parameters[2].kind, LOCATION_NONE);
		assert_false(layout.is_sequential);
		assert_int_equal(LAYOUT(doubtful[i], L).parameters[0].kind, LOCATION_NONE);
	}
	/* Compilers differ over an __int128 that finds one register left. */
	assert_int_equal(LAYOUT(L, L, L, L, L, L, &int128_type, L).parameters[6].kind,
			 LOCATION_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_spill_to_the_stack),
		cmocka_unit_test(a_struct_takes_two_registers_or_none),
		cmocka_unit_test(floats_take_no_integer_register),
		cmocka_unit_test(vector_registers_run_out_too),
		cmocka_unit_test(large_packed_and_aligned_values_go_on_the_stack),
		cmocka_unit_test(a_large_result_takes_the_first_register),
		cmocka_unit_test(small_results_come_back_in_registers),
		cmocka_unit_test(empty_structs_and_classes_by_reference),
		cmocka_unit_test(doubt_gives_no_location),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
