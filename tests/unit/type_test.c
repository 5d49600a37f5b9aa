#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "type/builtin.h"
#include "type/compare.h"
#include "type/name.h"
#include "type/type.h"

static struct arena arena;

#define NEW(...) arena_new(&arena, struct type, __VA_ARGS__)
#define POINTER(type) type_pointer_to(&arena, type)
#define CONST(type) type_const_of(&arena, type)
#define ARRAY(type, length) NEW(.kind = TYPE_ARRAY, .target = (type), .count = (length))
#define BUILTIN(name) type_builtin(&arena, name)
#define assert_name(type, name) assert_string_equal(type_name(&arena, type), name)

static void add_member(struct type *type, const char *name, const struct type *of, uint64_t bit)
{
	vector_push(&arena, &type->members,
		    (struct member){.name = name, .type = of, .first_bit = bit});
}

static void names_are_written_as_in_c(void **state)
{
	struct type *function = NEW(.kind = TYPE_FUNCTION, .target = POINTER(&type_void));

	(void)state;
	assert_name(POINTER(CONST(BUILTIN("char"))), "const char *");
	assert_name(POINTER(CONST(POINTER(BUILTIN("char")))), "char *const *");
	assert_name(ARRAY(ARRAY(BUILTIN("u8"), 16), 2), "u8[2][16]");
	assert_name(ARRAY(POINTER(BUILTIN("int")), 0), "int *[]");
	assert_name(POINTER(ARRAY(BUILTIN("int"), 3)), "int (*)[3]");
	assert_name(NEW(.kind = TYPE_UNION), "union {...}");
	assert_name(POINTER(function), "void *(*)(void)");
	add_member(function, "f", POINTER(NEW(.kind = TYPE_STRUCT, .name = "file")), 0);
	function->is_variadic = true;
	assert_name(POINTER(function), "void *(*)(struct file *, ...)");
}

static void builtins_have_their_sizes_and_signs(void **state)
{
	static const char *const invalid[] = {
		"",     "long char", "signed unsigned", "u8 __u8", "int int", "u", "long long long",
		"file", "short long"};

	(void)state;
	assert_int_equal(type_size(BUILTIN("long unsigned int")), 8);
	assert_false(BUILTIN("unsigned")->is_signed);
	assert_int_equal(type_size(BUILTIN("unsigned")), 4);
	assert_true(BUILTIN("signed char")->is_char);
	assert_true(type_strip(BUILTIN("s16"))->is_signed);
	assert_int_equal(type_size(ARRAY(CONST(BUILTIN("s16")), 5)), 10);
	assert_true(type_has_typedef(CONST(BUILTIN("__be32")), "__be32"));
	assert_false(type_is_const(POINTER(CONST(BUILTIN("char")))));
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		assert_null(BUILTIN(invalid[i]));
}

static void members_are_found_through_anonymous_ones(void **state)
{
	struct type *base = NEW(.kind = TYPE_STRUCT), *derived = NEW(.kind = TYPE_STRUCT);
	string_vector names = {0};
	struct member member;

	(void)state;
	add_member(base, "hidden", BUILTIN("int"), 0);
	add_member(base, "inner", BUILTIN("int"), 32);
	add_member(derived, NULL, CONST(base), 64);
	add_member(derived, "hidden", BUILTIN("long"), 128);
	assert_null(type_find_member(derived, "inner", &member));
	assert_int_equal(member.first_bit, 96);
	assert_null(type_find_member(derived, "hidden", &member));
	assert_int_equal(member.first_bit, 128);
	assert_null(type_find_member(derived, "absent", &member));
	assert_null(member.type);
	assert_null(type_member_names(&arena, derived, &names));
	assert_true(string_vector_contains(&names, "inner"));
}

static void cyclic_types_end_every_walk(void **state)
{
	struct type *alias = NEW(.kind = TYPE_CONST), *array = ARRAY(NULL, 1);
	struct type *nest = NEW(.kind = TYPE_STRUCT), *twin = NEW(.kind = TYPE_STRUCT);
	struct type *function = NEW(.kind = TYPE_FUNCTION, .target = &type_void);
	struct member member;

	(void)state;
	alias->target = alias;
	array->target = array;
	for (int i = 0; i < 2; i++) {
		add_member(nest, NULL, nest, 0);
		add_member(twin, NULL, twin, 0);
		add_member(function, NULL, POINTER(function), 0);
	}
	assert_int_equal(type_strip(alias)->kind, TYPE_UNKNOWN);
	assert_false(type_has_typedef(alias, "x"));
	assert_int_equal(type_size(array), 0);
	assert_int_equal(type_size(ARRAY(BUILTIN("int"), UINT64_MAX / 2)), 0);
	assert_name(alias, "?");
	assert_non_null(strchr(type_name(&arena, function), '?'));
	assert_false(type_same_layout(nest, twin));
	CLEANUP_ERROR struct error *error = type_find_member(nest, "x", &member);

	assert_non_null(strstr(error ? error->message : "", "corrupt"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_written_as_in_c),
		cmocka_unit_test(builtins_have_their_sizes_and_signs),
		cmocka_unit_test(members_are_found_through_anonymous_ones),
		cmocka_unit_test(cyclic_types_end_every_walk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
