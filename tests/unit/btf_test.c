#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <bpf/btf.h>

#include "arch/convention.h"
#include "btf/btf.h"
#include "elf/search.h"
#include "file_support.h"
#include "type/name.h"

static struct arena arena;

static struct btf_info *info_of(const struct btf *btf, struct btf_info *base)
{
	uint32_t size;
	const void *data = btf__raw_data(btf, &size);
	struct btf_info *info;

	assert_null(btf_info_parse("made.btf", data, size, base, &info));
	return info;
}

static const struct type *find(struct btf_info *info, enum type_kind kind, const char *name)
{
	const struct type *type;

	assert_null(btf_info_type(info, kind, name, &type));
	return type;
}

static struct member member_of(const struct type *type, const char *name)
{
	struct member member;

	assert_null(type_find_member(type, name, &member));
	assert_non_null(member.type);
	return member;
}

static void assert_error(struct error *error, const char *text)
{
	assert_non_null(strstr(error ? error->message : "", text));
	error_destroy(error);
}

static void assert_prototype(struct btf_info *info, const char *name, const char *prototype)
{
	size_t count;
	const struct type *function = btf_info_function(info, name, &count);

	assert_non_null(function);
	assert_int_equal(count, 1);
	assert_string_equal(type_name(&arena, function), prototype);
}

static void check_module(struct btf_info *kernel, const char *vmlinux)
{
	struct binary *module;
	struct btf_info *info;
	size_t size, count;

	assert_null(
		search_module(&(struct debug_search){0}, NULL, vmlinux, "dummy", NULL, &module));
	assert_non_null(module);
	const void *data = binary_section_data(module, ".BTF", &size);

	assert_null(btf_info_parse(module->path, data, size, kernel, &info));
	assert_prototype(info, "dummy_change_carrier", "int (struct net_device *, bool)");
	assert_null(btf_info_function(info, "vfs_read", &count));
	assert_ptr_equal(find(info, TYPE_STRUCT, "inode"), find(kernel, TYPE_STRUCT, "inode"));
	btf_info_close(info);
	binary_close(module);
}

static void check_real_kernel(const char *vmlinux)
{
	const struct enumerator *enumerator;
	struct call_layout layout;
	struct btf_info *info;
	bool is_signed;
	size_t count;

	assert_null(btf_info_open(vmlinux, NULL, &info));
	/* Often enough for the list to be indexed halfway. */
	for (int i = 0; i < 200; i++) {
		assert_prototype(info, "vfs_read",
				 "ssize_t (struct file *, char *, size_t, loff_t *)");
		assert_null(btf_info_function(info, "vfs_rea", &count));
	}
	assert_prototype(info, "_printk", "int (const char *, ...)");
	assert_null(call_layout_init(&arena, btf_info_function(info, "_printk", &count), &layout));
	assert_false(layout.is_sequential);
	assert_null(call_layout_init(&arena, btf_info_function(info, "do_futex", &count), &layout));
	assert_int_equal(layout.parameters[6].expr->number, 6);
	assert_true(layout.is_sequential);

	assert_int_equal(member_of(find(info, TYPE_STRUCT, "sock_common"), "skc_reuseport").bits,
			 1);
	assert_true(type_is_const(member_of(find(info, TYPE_STRUCT, "inode"), "i_nlink").type));
	assert_true(
		member_of(find(info, TYPE_STRUCT, "task_struct"), "comm").type->target->is_char);
	assert_int_equal(type_strip(find(info, TYPE_TYPEDEF, "bool"))->kind, TYPE_BOOL);
	assert_string_equal(type_name(&arena, btf_info_variable(info, "runqueues")), "struct rq");
	assert_null(btf_info_enumerator(info, "TCP_SYN_SENT", &enumerator, &is_signed));
	assert_int_equal(enumerator->value, 2);
	assert_null(btf_info_enumerator(info, "PERF_CONTEXT_USER", &enumerator, &is_signed));
	assert_int_equal(enumerator->value, (uint64_t)-512);
	check_module(info, vmlinux);
	btf_info_close(info);
}

static void real_kernels_are_read(void **state)
{
	(void)state;
	for (size_t i = 0; guest_kernel(i); i++)
		check_real_kernel(guest_file(guest_kernel(i), "vmlinux"));
}

static void bitfields_come_in_two_encodings(void **state)
{
	struct btf *btf = btf__new_empty();
	int whole = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int narrow = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int tagged = btf__add_type_tag(btf, "user", btf__add_volatile(btf, whole));

	(void)state;
	/* The word after the type holds its encoding, its offset and its width. */
	*(uint32_t *)(btf__type_by_id(btf, narrow) + 1) = BTF_INT_SIGNED << 24 | 2 << 16 | 5;
	btf__add_struct(btf, "old", 8);
	btf__add_field(btf, "plain", tagged, 0, 0);
	btf__add_field(btf, "field", narrow, 32, 0);
	btf__add_struct(btf, "new", 8);
	btf__add_field(btf, "field", whole, 34, 5);
	struct btf_info *info = info_of(btf, NULL);
	const struct type *old = find(info, TYPE_STRUCT, "old");
	const struct member fields[] = {member_of(old, "field"),
					member_of(find(info, TYPE_STRUCT, "new"), "field")};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		assert_int_equal(fields[i].first_bit, 34);
		assert_int_equal(fields[i].bits, 5);
		assert_true(fields[i].type->is_signed);
	}
	assert_int_equal(member_of(old, "plain").bits, 0);
	assert_int_equal(member_of(old, "plain").type->kind, TYPE_INTEGER);
	btf_info_close(info);
	btf__free(btf);
}

static void a_repeated_name_must_mean_one_thing(void **state)
{
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int prototype = btf__add_func_proto(btf, number);
	const struct enumerator *enumerator;
	const struct type *type;
	bool is_signed;
	size_t count;

	(void)state;
	btf__add_fwd(btf, "declared", BTF_FWD_STRUCT);
	for (int i = 0; i < 2; i++) {
		btf__add_struct(btf, "same", 8);
		btf__add_field(btf, "x", number, 0, 0);
		btf__add_struct(btf, "differs", 8);
		btf__add_field(btf, "x", number, 32 * i, 0);
		btf__add_enum(btf, NULL, 4);
		btf__add_enum_value(btf, "SAME", -3);
		btf__add_enum_value(btf, "DIFFERS", i);
		btf__add_func(btf, "twice", BTF_FUNC_STATIC, prototype);
	}
	struct btf_info *info = info_of(btf, NULL);

	for (int i = 0; i < 200; i++) {
		assert_non_null(btf_info_function(info, "twice", &count));
		assert_int_equal(count, 2);
		assert_error(btf_info_type(info, TYPE_STRUCT, "differs", &type),
			     "several different");
	}
	assert_non_null(find(info, TYPE_STRUCT, "same"));
	assert_null(find(info, TYPE_UNION, "same"));
	assert_null(find(info, TYPE_STRUCT, "declared"));
	assert_null(btf_info_enumerator(info, "SAME", &enumerator, &is_signed));
	assert_true(is_signed);
	assert_int_equal(enumerator->value, (uint64_t)-3);
	assert_error(btf_info_enumerator(info, "DIFFERS", &enumerator, &is_signed), "several");
	btf_info_close(info);
	btf__free(btf);
}

static void corrupt_input_is_named(void **state)
{
	struct btf *btf = btf__new_empty();
	struct btf_info *info;
	struct member member;
	uint32_t size;

	(void)state;
	btf__add_typedef(btf, "itself", 1);
	btf__add_struct(btf, "dangling", 4);
	btf__add_field(btf, "x", 999, 0, 0);
	const void *data = btf__raw_data(btf, &size);

	for (uint32_t cut = 0; cut < size; cut++)
		assert_error(btf_info_parse("cut.btf", data, cut, NULL, &info), "cut.btf");
	assert_error(btf_info_open("/", NULL, &info), "not a regular file");
	assert_error(btf_info_open("/proc/self/exe", NULL, &info), "holds no BTF");
	info = info_of(btf, NULL);
	assert_int_equal(type_strip(find(info, TYPE_TYPEDEF, "itself"))->kind, TYPE_UNKNOWN);
	assert_error(type_find_member(find(info, TYPE_STRUCT, "dangling"), "x", &member),
		     "made.btf");
	btf_info_close(info);
	btf__free(btf);
}

enum {
	NEW_KIND = 33, /* whose low five bits are those of an integer */
};

/* int, a function "early" and one "late", with a record of a new kind after `before` of the four.
 */
static struct error *parse_with_new_kind(uint32_t before, bool has_layout, struct btf_info **out)
{
	static const char strings[] = "\0int\0early\0late\0\0\0\0";
	const uint32_t number = before < 1 ? 2 : 1, prototype = before < 2 ? 3 : 2;
	const uint32_t records[][5] = {
		{1, BTF_KIND_INT << 24, 4, 32},
		{0, BTF_KIND_FUNC_PROTO << 24, number},
		{5, BTF_KIND_FUNC << 24, prototype},
		{11, BTF_KIND_FUNC << 24, prototype},
	};
	const uint32_t new_record[] = {0, NEW_KIND << 24 | 2, 0, 32, 7, 7, 7, 7};
	const uint32_t layout[NEW_KIND + 1] = {[NEW_KIND] = 4 | 8 << 8};
	const uint32_t types_size = 16 + 3 * 12 + sizeof(new_record);
	const uint32_t layout_size = has_layout ? sizeof(layout) : 0;
	const uint32_t header[] = {
		BTF_MAGIC | 1 << 16, 32,         0,          types_size, types_size + layout_size,
		sizeof(strings),     types_size, layout_size};
	CLEANUP_TEXT struct text bytes = {0};

	text_add_bytes(&bytes, header, sizeof(header));
	for (uint32_t i = 0; i <= ARRAY_SIZE(records); i++) {
		if (i == before)
			text_add_bytes(&bytes, new_record, sizeof(new_record));
		if (i < ARRAY_SIZE(records))
			text_add_bytes(&bytes, records[i], i ? 12 : 16);
	}
	text_add_bytes(&bytes, layout, layout_size);
	text_add_bytes(&bytes, strings, sizeof(strings));
	return btf_info_parse("new.btf", bytes.data, bytes.length, NULL, out);
}

static void a_new_kind_is_stepped_over_by_the_layout(void **state)
{
	(void)state;
	for (uint32_t before = 0; before <= 4; before++) {
		struct btf_info *info;

		assert_null(parse_with_new_kind(before, true, &info));
		assert_null(btf_info_loss(info));
		assert_prototype(info, "early", "int (void)");
		assert_prototype(info, "late", "int (void)");
		assert_int_equal(btf_info_function_id(info, "late"), before < 4 ? 5 : 4);
		btf_info_close(info);
	}
}

static void without_a_layout_the_types_before_a_new_kind_are_kept(void **state)
{
	struct btf_info *info, *module;

	(void)state;
	assert_error(parse_with_new_kind(0, false, &info), "a record of kind 33 as type 1,");
	assert_null(parse_with_new_kind(3, false, &info));
	assert_non_null(strstr(btf_info_loss(info), "a record of kind 33 as type 4,"));
	assert_prototype(info, "early", "int (void)");
	assert_int_equal(btf_info_function_id(info, "late"), 0);
	assert_error(btf_info_parse("module.btf", "", 0, info, &module), "only the start");
	btf_info_close(info);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_kind_is_stepped_over_by_the_layout),
		cmocka_unit_test(without_a_layout_the_types_before_a_new_kind_are_kept),
		cmocka_unit_test(real_kernels_are_read),
		cmocka_unit_test(bitfields_come_in_two_encodings),
		cmocka_unit_test(a_repeated_name_must_mean_one_thing),
		cmocka_unit_test(corrupt_input_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
