#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "arch/sdt_argument.h"
#include "output/expr_text.h"

static struct arena arena;

static const struct expr *find_symbol(void *context, const char *name)
{
	(void)context;
	return equals(name, "count.0") ? expr_address(&arena, 0, NULL, 0x4010) : NULL;
}

static const struct sdt_symbols symbols = {.address = find_symbol};

static void operands_become_expressions(void **state)
{
	static const struct {
		const char *text, *value;
		uint32_t size;
		bool is_signed, is_float;
	} cases[] = {
		{"8@%rax", "%ax", 8, false, false},
		{"%r12", "%r12", 8, false, false},
		{"-2@%di", "%di", 2, true, false},
		{"1@%ah", "%ax:b8@8", 1, false, false},
		{"-4@%r9d", "%r9", 4, true, false},
		{"-4@$-5", "-5", 4, true, false},
		{"8@$count.0+8", "&0x4018", 8, false, false},
		{"-4@-20(%rbp)", "-u20(%bp)", 4, true, false},
		{"8@count.0(%rip)", "+u0(&0x4010)", 8, false, false},
		{"8@4+count.0(%rip)", "+u0(&0x4014)", 8, false, false},
		{"4@(%rax,%rbx,4)", "+u0(%ax+(%bx*4))", 4, false, false},
		{"4@count.0(,%rbx,8)", "+u0(&0x4010+(%bx*8))", 4, false, false},
		{"8f@8(%rsp)", "+u8(%sp)", 8, false, true},
		{"4f@%xmm0", "(unavailable)", 4, false, true},
		{"-4@%fs:errno@tpoff", "(unavailable)", 4, true, false},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP_TEXT struct text value = {0};
		struct sdt_argument argument;

		assert_null(sdt_argument_parse(&arena, cases[i].text, &symbols, &argument));
		expr_describe(argument.value, &value);
		assert_string_equal(text_string(&value), cases[i].value);
		assert_int_equal(argument.size, cases[i].size);
		assert_int_equal(argument.is_signed, cases[i].is_signed);
		assert_int_equal(argument.is_float, cases[i].is_float);
	}
}

static void other_operands_are_refused(void **state)
{
	static const char *const texts[] = {"",
					    "8@",
					    "3@%rax",
					    "8@%nope",
					    "8@(%rax",
					    "8@%rax)",
					    "8@16(%rip)",
					    "8@gone(%rip)",
					    "8@$",
					    "8@(%rax,4)",
					    "8@1x(%rax)",
					    "8@[x0, 8]",
					    "99999999999999999999@%rax"};
	struct sdt_argument argument;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CLEANUP_ERROR struct error *error =
			sdt_argument_parse(&arena, texts[i], &symbols, &argument);

		assert_non_null(strstr(error ? error->message : "", "the USDT argument"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operands_become_expressions),
		cmocka_unit_test(other_operands_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
