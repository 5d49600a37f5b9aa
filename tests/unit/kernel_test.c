#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "file_support.h"
#include "kernel/debug_lists.h"
#include "kernel/kallsyms.h"
#include "kernel/module_files.h"
#include "kernel/refusal.h"

static const char *write_text(const char *text)
{
	return scratch_write("list", text, strlen(text));
}

static void kallsyms_gives_sizes_kinds_and_modules(void **state)
{
	struct kallsyms kallsyms = {0};
	struct symbol_table *table = &kallsyms.table;

	(void)state;
	assert_null(kallsyms_read(&kallsyms, write_text("000000000001fb80 A current_task\n"
							"ffffffff9abcdef0 T first\n"
							"ffffffff9abcdef0 W alias\n"
							"ffffffff9abcdf20 t __pfx_second\n"
							"ffffffff9abcdf30 t second\n"
							"not a symbol, though long enough\n"
							"ffffffff9abce000 D data\n"
							"ffffffffc0000100 t late\t[one]\n"
							"ffffffffc0000010 t early\t[one]\n"
							"ffffffffc0000020 t $d\t[one]\n"
							"ffffffffc0000030 t .L14472\0021\t[one]\n"
							"ffffffffc00000f0 t __pfx_late\t[one]\n"
							"ffffffffc0000200 t other\t[two]\n")));
	assert_false(kallsyms.hides_addresses);
	assert_int_equal(table->count, 8);
	assert_true(symbol_named(table, "current_task")->is_per_cpu);
	assert_int_equal(symbol_named(table, "first")->address, 0xffffffff9abcdef0);
	assert_int_equal(symbol_named(table, "first")->size, 0x30);
	assert_int_equal(symbol_named(table, "alias")->size, 0x30);
	assert_true(symbol_named(table, "alias")->is_weak);
	assert_false(symbol_named(table, "second")->is_global);
	assert_int_equal(symbol_named(table, "data")->kind, SYMBOL_DATA);
	assert_int_equal(symbol_named(table, "early")->size, 0xe0);
	assert_int_equal(symbol_named(table, "late")->size, 0xf00);
	assert_ptr_equal(symbol_named(table, "early")->module, symbol_named(table, "late")->module);
	assert_string_equal(symbol_named(table, "other")->module, "two");
	kallsyms_deinit(&kallsyms);
}

static void per_cpu_variables_are_told_by_their_place(void **state)
{
	struct kallsyms kallsyms = {0};

	(void)state;
	assert_null(kallsyms_read(&kallsyms, write_text("ffffffff81000000 D before\n"
							"ffffffff82000000 D first\n"
							"ffffffff82000000 D __per_cpu_start\n"
							"ffffffff82000010 d last\n"
							"ffffffff82000020 D __per_cpu_end\n"
							"ffffffff82000030 D after\n")));
	assert_false(symbol_named(&kallsyms.table, "before")->is_per_cpu);
	assert_true(symbol_named(&kallsyms.table, "first")->is_per_cpu);
	assert_true(symbol_named(&kallsyms.table, "last")->is_per_cpu);
	assert_false(symbol_named(&kallsyms.table, "after")->is_per_cpu);
	kallsyms_deinit(&kallsyms);
}

static void assert_data_is_told_by_its_place(bool hides_addresses)
{
	static const struct {
		uint32_t offset;
		char letter;
		const char *name;
		enum symbol_kind kind;
		bool is_per_cpu;
	} rows[] = {
		{0x00, 'T', "_stext", SYMBOL_CODE, false},
		{0x10, 't', "last_function", SYMBOL_CODE, false},
		{0x20, 'T', "_etext", SYMBOL_DATA, false},
		{0x30, 'T', "jiffies", SYMBOL_DATA, false},
		{0x38, 't', "private_variable", SYMBOL_DATA, false},
		{0x40, 'W', "weak_variable", SYMBOL_DATA, false},
		{0x48, 'T', "_edata", SYMBOL_DATA, false},
		{0x50, 't', "first_init", SYMBOL_CODE, false},
		{0x50, 'T', "_sinittext", SYMBOL_CODE, false},
		{0x60, 'T', "_einittext", SYMBOL_CODE, false},
		{0x70, 't', "driver_exit", SYMBOL_CODE, false},
		{0x80, 'D', "cpu_debug_store", SYMBOL_DATA, true},
		{0x80, 'D', "__per_cpu_start", SYMBOL_DATA, true},
		{0x90, 'D', "__per_cpu_end", SYMBOL_DATA, false},
	};
	CLEANUP_TEXT struct text list = {0};
	struct kallsyms kallsyms = {0};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		text_printf(&list, "%016lx %c %s\n",
			    hides_addresses ? 0 : 0xffffffff81000000 + rows[i].offset,
			    rows[i].letter, rows[i].name);
	assert_null(kallsyms_read(&kallsyms, write_text(text_string(&list))));
	assert_int_equal(kallsyms.hides_addresses, hides_addresses);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct symbol *symbol = symbol_named(&kallsyms.table, rows[i].name);

		assert_int_equal(symbol->kind, rows[i].kind);
		assert_int_equal(symbol->is_per_cpu, rows[i].is_per_cpu);
	}
	kallsyms_deinit(&kallsyms);
}

static void data_with_the_letter_of_code_is_told_by_its_place(void **state)
{
	(void)state;
	assert_data_is_told_by_its_place(false);
	assert_data_is_told_by_its_place(true);
}

static void hidden_addresses_are_noticed(void **state)
{
	struct kallsyms kallsyms = {0};

	(void)state;
	assert_null(kallsyms_read(&kallsyms, write_text("0000000000000000 T f\n"
							"0000000000000000 t g\t[one]\n")));
	assert_true(kallsyms.hides_addresses);
	assert_int_equal(symbol_named(&kallsyms.table, "g")->size, 0);
	kallsyms_deinit(&kallsyms);

	CLEANUP_ERROR struct error *masked = kallsyms_read(&kallsyms, "/dev/null");

	assert_string_equal(masked->message, "/dev/null lists no kernel symbols");
	kallsyms_deinit(&kallsyms);
}

static void a_whole_kernel_reads_as_nm_lists_it(void **state)
{
	const char *vmlinux = guest_file(guest_kernel(0), "vmlinux"),
		   *path = scratch_path("kallsyms");
	struct binary *binary = open_binary(vmlinux);
	struct symbol_table *linked = symbols_of(binary);
	struct kallsyms kallsyms = {0};

	(void)state;
	shell_output("nm -n %s >%s", vmlinux, path);
	assert_null(kallsyms_read(&kallsyms, path));
	for (const struct symbol *symbol = linked->items; symbol < linked->items + linked->count;
	     symbol++) {
		if (symbol->kind == SYMBOL_CODE && symbol_table_count(linked, symbol->name) == 1)
			assert_int_equal(symbol_named(&kallsyms.table, symbol->name)->address,
					 symbol->address);
	}
	kallsyms_deinit(&kallsyms);
	binary_close(binary);
}

static void the_lists_in_debugfs_and_tracefs_are_read(void **state)
{
	struct blacklist blacklist = {0};
	struct ftrace_list list;

	(void)state;
	blacklist_read(&blacklist, &test_arena, write_text("0x10-0x20\tf\n0x0-0x0\tg [one]\n"));
	assert_true(blacklist_has_address(&blacklist, 0x1f));
	assert_false(blacklist_has_address(&blacklist, 0x20));
	assert_true(blacklist_has_name(&blacklist, "g", "one"));
	assert_false(blacklist_has_name(&blacklist, "g", NULL));

	ftrace_list_init(&list, &test_arena,
			 write_text("f\n__ftrace_invalid_address___84\ng [one]\n"));
	assert_non_null(ftrace_list_find(&list, "g", "one"));
	assert_int_equal(ftrace_list_find(&list, "f", NULL)->stray_offset, 84);
	assert_null(ftrace_list_find(&list, "g", NULL));
	assert_true(ftrace_list_is_whole(&list));
	ftrace_list_deinit(&list);
}

static void a_function_is_traced_to_its_module_on_disk(void **state)
{
	const char *folder =
		shell_output("echo %s/lib/modules/*", guest_file(newest_kernel(), "image"));

	(void)state;
	assert_string_equal(module_files_find_function(&test_arena, folder, "dummy_change_carrier"),
			    "dummy");
	assert_string_equal(module_files_find_function(&test_arena, folder, "xfs_file_open"),
			    "xfs");
	assert_string_equal(module_files_find_function(&test_arena, folder, "dm_table_get_md"),
			    "dm_mod");
	assert_null(module_files_find_function(&test_arena, folder, "dummy_no_such_function"));
}

static void assert_refusal(const char *path, const char *function, enum refusal expected)
{
	struct binary *binary = open_binary(path);
	struct refusal_rules *rules =
		refusal_rules_create(NULL, binary_module_name(binary), binary);

	assert_string_equal(
		refusal_name(refusal_check(rules, symbol_named(symbols_of(binary), function), 0)),
		refusal_name(expected));
	refusal_rules_destroy(rules);
	binary_close(binary);
}

static void files_alone_tell_what_is_refused(void **state)
{

	(void)state;
	for (size_t i = 0; guest_kernel(i); i++) {
		const char *vmlinux = guest_file(guest_kernel(i), "vmlinux");
		const char *kvm = shell_output("find %s/ -name 'kvm-amd.ko*'",
					       guest_file(guest_kernel(i), "image"));

		assert_refusal(vmlinux, "vfs_read", REFUSAL_NONE);
		assert_refusal(vmlinux, "jiffies_64", REFUSAL_OUT_OF_TEXT);
		assert_refusal(vmlinux, "vfs_caches_init_early", REFUSAL_INIT_TEXT);
		assert_refusal(vmlinux, "do_int3", REFUSAL_BLACKLISTED);
		assert_refusal(vmlinux, "exc_page_fault", REFUSAL_BLACKLISTED);
		assert_refusal(vmlinux, "entry_SYSCALL_64", REFUSAL_BLACKLISTED);
		assert_refusal(vmlinux, "ktime_get_mono_fast_ns", REFUSAL_NOTRACE);
		assert_refusal(kvm, "svm_set_efer", REFUSAL_NONE);
		assert_refusal(kvm, "init_module", REFUSAL_NONE);
		assert_refusal(kvm, "cleanup_module", REFUSAL_NOTRACE);
		assert_refusal(kvm, "svm_vcpu_enter_exit", REFUSAL_BLACKLISTED);
	}
	/* A cold part has no ftrace call of its own, and goes by its function. */
	assert_refusal(guest_file(guest_kernel(0), "vmlinux"), "do_exit.cold", REFUSAL_NONE);
	assert_refusal(guest_file(guest_kernel(0), "vmlinux"), "do_trap.cold", REFUSAL_BLACKLISTED);
}

static void each_explanation_holds_its_cause(void **state)
{
	(void)state;
	for (enum refusal refusal = 0; refusal < REFUSAL_KINDS; refusal++)
		assert_non_null(strstr(refusal_explain(refusal), refusal_name(refusal)));
}

static void risky_names_are_told_by_their_stem(void **state)
{
	(void)state;
	assert_true(refusal_may_be_blacklisted("do_int3"));
	assert_true(refusal_may_be_blacklisted("do_trap.part.0"));
	assert_false(refusal_may_be_blacklisted("vfs_read"));
	assert_true(refusal_is_unsafe_in_glob("__rcu_read_unlock"));
	assert_true(refusal_is_unsafe_in_glob("orc_find.part.0"));
	assert_true(refusal_is_unsafe_in_glob("is_endbr"));
	assert_true(refusal_is_unsafe_in_glob("delta_to_ns_safe.isra.0"));
	assert_false(refusal_is_unsafe_in_glob("migrate_pages"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kallsyms_gives_sizes_kinds_and_modules),
		cmocka_unit_test(per_cpu_variables_are_told_by_their_place),
		cmocka_unit_test(data_with_the_letter_of_code_is_told_by_its_place),
		cmocka_unit_test(hidden_addresses_are_noticed),
		cmocka_unit_test(a_whole_kernel_reads_as_nm_lists_it),
		cmocka_unit_test(the_lists_in_debugfs_and_tracefs_are_read),
		cmocka_unit_test(a_function_is_traced_to_its_module_on_disk),
		cmocka_unit_test(files_alone_tell_what_is_refused),
		cmocka_unit_test(each_explanation_holds_its_cause),
		cmocka_unit_test(risky_names_are_told_by_their_stem),
	};

	return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
