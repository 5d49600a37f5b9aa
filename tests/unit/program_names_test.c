#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "elf/demangle.h"
#include "elf/library.h"

static struct arena arena;

static void symbols_are_demangled_both_ways(void **state)
{
	static const struct {
		const char *symbol, *brief, *full;
	} cases[] = {
		{"_ZNK4shop4Cart3addEi", "shop::Cart::add", "shop::Cart::add(int) const"},
		{"_ZN4shop4Cart3addEi.cold", "shop::Cart::add", "shop::Cart::add(int)"},
		{"_Znwm@@GLIBCXX_3.4", "operator new", "operator new(unsigned long)"},
		{"_ZN4shop4nameB5cxx11Ev", "shop::name", "shop::name()"},
		{"_ZN4shop5twiceIlEET_S1_", "shop::twice<long>", "shop::twice<long>(long)"},
		{"_ZN4shop3add17h0123456789abcdefE.llvm.77", "shop::add",
		 "shop::add::h0123456789abcdef"},
		{"_ZN40_$LT$shop..Cart$u20$as$u20$shop..Sum$GT$3sum17h0123456789abcdefE",
		 "<shop::Cart as shop::Sum>::sum",
		 "<shop::Cart as shop::Sum>::sum::h0123456789abcdef"},
		{"_RNvCs1_4shop3add", "shop::add", "shop[3]::add"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *symbol = cases[i].symbol;

		assert_string_equal(demangle(&arena, symbol, DEMANGLE_SHORT), cases[i].brief);
		assert_string_equal(demangle(&arena, symbol, DEMANGLE_FULL), cases[i].full);
		assert_true(demangle_matches(symbol, cases[i].brief));
		assert_true(demangle_matches(symbol, cases[i].full));
		assert_false(demangle_matches(symbol, "add"));
	}
	assert_null(demangle(&arena, "main", DEMANGLE_SHORT));
	assert_null(demangle(&arena, "_Z", DEMANGLE_FULL));
	assert_true(demangle_matches("_ZN4shop5twiceIlEET_S1_", "shop::twice"));
	assert_true(demangle_matches("_ZN4shop3BoxIiE3getEv", "shop::Box::get"));
	assert_true(demangle_matches("_ZN4shop3addEPKci", "shop::add(char const *,int)"));
	assert_true(demangle_matches("_ZN4shop4CartltERKS0_", "shop::Cart::operator<"));
	assert_false(demangle_matches("_ZN4shop4CartltERKS0_", "shop::Cart::operator"));
	assert_false(demangle_matches("_ZN4shop4Cart3addEi", "shop::Cart::add(long)"));
}

static void libraries_have_short_names(void **state)
{
	(void)state;
	assert_true(library_has_name("libc.so.6", "c"));
	assert_true(library_has_name("libc-2.31.so", "libc"));
	assert_true(library_has_name("libssl.so.3.0.1", "libssl.so.3"));
	assert_true(library_has_name("libglib-2.0.so.0", "glib"));
	assert_true(library_has_name("libglib-2.0.so.0", "libglib-2.0"));
	assert_false(library_has_name("libcap.so.2", "libc"));
	assert_false(library_has_name("libc-client.so.2007e", "libc"));
	assert_false(library_has_name("libssl.so.30", "libssl.so.3"));
	assert_false(library_has_name("libssl.so.3.debug", "ssl.so.3"));
	assert_false(library_has_name("libc.a", "c"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_are_demangled_both_ways),
		cmocka_unit_test(libraries_have_short_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
