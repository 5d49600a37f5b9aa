#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "file_support.h"

enum {
	ENOUGH_TO_INDEX = 30
};

static void lookups_give_the_same_before_and_after_indexing(void **state)
{
	struct symbol items[] = {
		{.name = "f.cold", .address = 0x300, .size = 0x10},
		{.name = "_start_mark", .address = 0x100, .size = 0x400, .is_label = true},
		{.name = "__f", .address = 0x100, .size = 0x80},
		{.name = "f", .address = 0x100, .size = 0x80},
		{.name = "inner", .address = 0x120, .size = 0x8},
		{.name = "ff", .address = 0x200, .size = 0x10},
		{.name = "f", .address = 0x50, .size = 0x10},
		{.name = "g@V1", .address = 0x600, .size = 4},
		{.name = "g@@V2", .address = 0x600, .size = 4},
		{.name = "sizeless", .address = 0x700},
	};
	static const char *const names[] = {"ff", "g@V1", "none", "_start_mark", "f"};
	const struct symbol *each[ARRAY_SIZE(names)];
	struct symbol_table table = {items, ARRAY_SIZE(items), NULL};

	(void)state;
	for (int round = 0; round < ENOUGH_TO_INDEX; round++) {
		symbol_vector found = {0};

		symbol_table_find_stem(&table, "f.isra.0", &test_arena, &found);
		assert_int_equal(found.count, 3);
		assert_ptr_equal(found.items[0], &items[0]);
		assert_ptr_equal(found.items[2], &items[6]);
		assert_ptr_equal(symbol_table_find(&table, "f"), &items[3]);
		assert_ptr_equal(symbol_table_find(&table, "g"), &items[8]);
		assert_null(symbol_table_find(&table, ""));
		assert_int_equal(symbol_table_count(&table, "f"), 2);
		assert_ptr_equal(symbol_table_at(&table, 0x100), &items[3]);
		assert_ptr_equal(symbol_table_at(&table, 0x127), &items[4]);
		assert_ptr_equal(symbol_table_at(&table, 0x128), &items[3]);
		assert_ptr_equal(symbol_table_at(&table, 0x180), &items[1]);
		assert_ptr_equal(symbol_table_at(&table, 0x603), &items[8]);
		assert_ptr_equal(symbol_table_at(&table, 0x700), &items[9]);
		assert_null(symbol_table_at(&table, 0x701));
		assert_ptr_equal(symbol_table_previous(&table, &items[3]), &items[2]);
		assert_null(symbol_table_previous(&table, &items[6]));
		assert_int_equal(symbol_table_next_address(&table, 0x100), 0x120);
	}
	symbol_table_find_each(&table, names, ARRAY_SIZE(names), each);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_ptr_equal(each[i], symbol_table_find(&table, names[i]));
	symbol_table_deinit(&table);
}

static void an_empty_table_holds_nothing(void **state)
{
	struct symbol_table table = {0};

	(void)state;
	for (int round = 0; round < ENOUGH_TO_INDEX; round++) {
		assert_null(symbol_table_find(&table, "f"));
		assert_null(symbol_table_at(&table, 0));
	}
	symbol_table_deinit(&table);
}

static void the_indexes_of_vmlinux_agree_with_scans(void **state)
{
	struct binary *binary = open_binary(guest_file(newest_kernel(), "vmlinux"));
	struct symbol_table *indexed = symbols_of(binary);

	(void)state;
	for (size_t i = 0; i < indexed->count; i += indexed->count / 150) {
		struct symbol_table scanned = {indexed->items, indexed->count, NULL};
		const struct symbol *symbol = &indexed->items[i];
		uint64_t address = symbol->address + i % 50;

		assert_ptr_equal(symbol_table_at(indexed, address),
				 symbol_table_at(&scanned, address));
		assert_ptr_equal(symbol_table_previous(indexed, symbol),
				 symbol_table_previous(&scanned, symbol));
		assert_int_equal(symbol_table_next_address(indexed, address),
				 symbol_table_next_address(&scanned, address));
		assert_ptr_equal(symbol_named(indexed, symbol->name),
				 symbol_named(&scanned, symbol->name));
		symbol_table_deinit(&scanned);
	}
	assert_int_equal(symbol_table_count(indexed, "user_read"), 2);
	assert_true(symbol_named(indexed, "runqueues")->is_per_cpu);
	assert_null(symbol_table_find(indexed, "__pfx_vfs_read"));
	binary_close(binary);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lookups_give_the_same_before_and_after_indexing),
		cmocka_unit_test(an_empty_table_holds_nothing),
		cmocka_unit_test(the_indexes_of_vmlinux_agree_with_scans),
	};

	return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
