/* arm64's calling convention, USDT operands and constants, against the cross compiler's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "arch/aarch64/encoding.h"
#include "arch/convention.h"
#include "arch/sdt_argument.h"
#include "dwarf/debug_info.h"
#include "file_support.h"
#include "output/expr_text.h"
#include "resolve/abi_names.h"

static const char types[] = "struct pair { long a, b; }; struct triple { long a[3]; };"
			    "struct mixed { double a; long b; }; struct floats { float a[3]; };"
			    "struct doubles { double a, b, c, d; }; struct five { float a[5]; };"
			    "union wide { __int128 a; long b; }; struct none {};";

static int setup(void **state)
{
	arch = &aarch64_architecture;
	return scratch_setup(state);
}

static const char *described(const struct expr *expr)
{
	CLEANUP_TEXT struct text text = {0};

	expr_describe(expr, &text);
	return arena_strdup(&test_arena, text_string(&text));
}

/* The argument word that the compiled function returns. It may first store others in a frame. */
static uint64_t word_returned(struct binary *binary, const char *name)
{
	const struct symbol *function = symbol_named(symbols_of(binary), name);
	const uint8_t *code = binary_bytes_at(binary, function->address, &(size_t){0});
	struct a64_access load;
	int64_t moved = 0;

	for (size_t at = 0; at < function->size; at += A64_SIZE) {
		const uint32_t word = a64_word(code + at, A64_SIZE);

		if (a64_written(word) >> A64_SP)
			moved += a64_addend(word);
		else if (a64_written(word) == 1 && a64_is_move(word))
			return a64_rm(word);
		else if (a64_written(word) == 1 && a64_find_access(word, &load))
			return A64_ARGUMENT_REGISTERS + (uint64_t)(moved + load.offset) / WORD_SIZE;
	}
	return 0;
}

static void parameters_are_where_the_compiler_looks(void **state)
{
#define LONGS "long, long, long, long, long, long, "
	static const char *const before[] = {
		"int",
		"struct pair, char",
		"struct triple",
		"struct five",
		"struct mixed",
		"double, float, long double, struct floats",
		"int, __int128",
		"int, union wide",
		"struct none",
		LONGS "long, struct pair",
		LONGS "long, long, char, short",
		LONGS "long, long, int, __int128",
		LONGS "long, long, struct triple",
		LONGS "long, long, struct doubles, struct floats, struct doubles, float",
	};
	CLEANUP_TEXT struct text source = {0};
	struct debug_search search = {0};
	struct debug_info *info;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(before); i++)
		text_printf(&source, "long f%zu(%s, long last) { return last; }", i, before[i]);
	shell_output("echo '%s%s' | aarch64-linux-gnu-gcc -O2 -g -w -shared -nostdlib -xc - -o %s",
		     types, source.data, scratch_path("calls.so"));

	struct binary *binary = open_binary(scratch_path("calls.so"));

	assert_null(debug_info_open(binary, &search, &info));
	for (size_t i = 0; i < ARRAY_SIZE(before); i++) {
		const char *name = arena_printf(&test_arena, "f%zu", i);
		function_vector functions = {0};
		const member_vector *parameters;
		const struct type *prototype;
		struct call_layout layout;

		assert_null(debug_info_find_functions(info, name, false, &test_arena, &functions));
		assert_null(debug_info_prototype(info, functions.items[0]->instances.items[0],
						 &prototype));
		assert_null(type_members(prototype, &parameters));
		assert_null(call_layout_init(&test_arena, prototype, &layout));

		const struct location *last = &layout.parameters[parameters->count - 1];

		assert_int_equal(last->kind, LOCATION_VALUE);
		assert_int_equal(last->expr->number, word_returned(binary, name));
	}
	debug_info_close(info);
	binary_close(binary);
}

static const struct expr *find_symbol(void *context, const char *name)
{
	(void)context;
	return equals(name, "count") ? expr_address(&test_arena, 0, NULL, 0x4010) : NULL;
}

static void usdt_operands_become_expressions(void **state)
{
	static const char *const cases[][2] = {
		{"8@x0", "%x0"},
		{"-4@w19", "%x19"},
		{"-4@5", "5"},
		{"-4@-5", "-5"},
		{"8@xzr", "0"},
		{"8@sp", "%sp"},
		{"8@[sp]", "+u0(%sp)"},
		{"-4@[x29, -20]", "-u20(%x29)"},
		{"-4@[sp, #12]", "+u12(%sp)"},
		{"8@[x0, x1, lsl 3]", "+u0(%x0+(%x1<<3))"},
		{"8@[x0, #:lo12:count+8]", "+u0(&0x4018)"},
		{"8f@d0", "(unavailable)"},
		{"8@[x0, 8", NULL},
		{"8@[x0, x1, ror 3]", NULL},
		{"8@%rax", NULL},
	};
	const struct sdt_symbols symbols = {.address = find_symbol};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct sdt_argument argument;
		CLEANUP_ERROR struct error *error =
			sdt_argument_parse(&test_arena, cases[i][0], &symbols, &argument);

		assert_int_equal(!error, cases[i][1] != NULL);
		if (!error)
			assert_string_equal(described(argument.value), cases[i][1]);
	}
}

/* The compiler stops at a value that differs. */
static void constants_are_those_of_the_headers(void **state)
{
	CLEANUP_TEXT struct text checks = {0};
	string_vector names = {0};
	int64_t value;

	(void)state;
	abi_constant_names(&test_arena, &names);
	vector_for_each(name, &names) {
		assert_true(abi_constant(*name, &value));
		text_printf(&checks, "#ifdef %s\n", *name);
		text_printf(&checks, "_Static_assert((long long)(%s) == %lldLL, \"\");\n#endif\n",
			    *name, (long long)value);
	}
	scratch_write("checks.c", checks.data, checks.length);
	shell_output(
		"for part in uapi socket; do aarch64-linux-gnu-gcc -D_GNU_SOURCE -w -fsyntax-only "
		"-include src/kernel/${part}_headers.h %s || exit; done",
		scratch_path("checks.c"));
	assert_false(abi_constant("MAP_32BIT", &value));
	assert_true(abi_constant("PROT_BTI", &value));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parameters_are_where_the_compiler_looks),
		cmocka_unit_test(usdt_operands_become_expressions),
		cmocka_unit_test(constants_are_those_of_the_headers),
	};

	return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
