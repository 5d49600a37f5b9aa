#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/file.h"
#include "elf/note.h"
#include "file_support.h"

static const char *dummy_module(const char *tree)
{
	return shell_output("find %s/ -name 'dummy.ko*'", guest_file(newest_kernel(), tree));
}

static void assert_refused(const char *path, const char *cause)
{
	struct binary *binary;
	CLEANUP_ERROR struct error *error = binary_open(path, &binary);
	const char *message = error ? error->message : "no error";

	if (!strstr(message, path) || !strstr(message, cause))
		fail_msg("%s: expected '%s', got: %s", path, cause, message);
	assert_null(binary);
}

static void every_layout_maps_addresses_to_the_file(void **state)
{
	static const char *const layouts[] = {
		"-pie",    "-no-pie",    "-pie -fuse-ld=lld", "-no-pie -fuse-ld=lld",
		"-static", "-static-pie"};
	static const char source[] =
		"__asm__(\".text; .globl mark; mark: .ascii \\\"HERE\\\"; after: ret\");"
		"int main(void) { return 0; }";
	const char *source_path = scratch_write("mark.c", source, strlen(source));
	const char *path = scratch_path("mark");

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		shell_output("gcc -Wl,--build-id=0x12345678ab %s -o %s %s", layouts[i], path,
			     source_path);
		struct binary *binary = open_binary(path);
		const struct symbol *mark = symbol_named(symbols_of(binary), "mark");
		CLEANUP_TEXT struct text file = {0};
		uint64_t offset, address;
		size_t size;

		assert_null(file_read(path, SIZE_MAX / 2, &file));
		assert_true(binary_file_offset(binary, mark->address, &offset));
		assert_memory_equal(file.data + offset, "HERE", 4);
		assert_memory_equal(binary_bytes_at(binary, mark->address, &size), "HERE", 4);
		assert_true(binary_address_of(binary, offset, &address));
		assert_int_equal(address, mark->address);
		assert_int_equal(mark->size, 4);
		assert_string_equal(binary->build_id, "12345678ab");
		assert_null(binary_module_name(binary));
		binary_close(binary);
	}
}

static void versions_are_kept_and_no_symbol_is_listed_twice(void **state)
{
	const char *path = scratch_path("price.so");
	symbol_vector found = {0};

	(void)state;
	shell_output("cd tests/fixtures/user && gcc -shared -fPIC -Wl,--version-script=price.map "
		     "-o %s price.c",
		     path);
	struct binary *binary = open_binary(path);
	struct symbol_table *table = symbols_of(binary);

	symbol_table_find_stem(table, "price", &test_arena, &found);
	assert_int_equal(found.count, 2);
	assert_int_equal(symbol_named(table, "price@PRICE_1")->address,
			 symbol_named(table, "price_then")->address);
	assert_int_equal(symbol_named(table, "price@@PRICE_2")->address,
			 symbol_named(table, "price_now")->address);
	binary_close(binary);
}

static void a_module_and_its_debug_file_share_a_layout(void **state)
{
	struct binary *module = open_binary(dummy_module("image"));
	struct binary *debug = open_binary(dummy_module("modules"));
	struct symbol_table *table = symbols_of(module);

	(void)state;
	assert_true(module->is_relocatable && !module->has_dwarf && debug->has_dwarf);
	assert_string_equal(module->build_id, debug->build_id);
	assert_string_equal(binary_module_name(module), "dummy");
	for (const struct symbol *symbol = table->items; symbol < table->items + table->count;
	     symbol++)
		assert_int_equal(symbol_named(symbols_of(debug), symbol->name)->address,
				 symbol_named(table, symbol->name)->address);
	assert_string_equal(
		binary_section_at(module, symbol_named(table, "init_module")->address)->name,
		".init.text");
	binary_close(module);
	binary_close(debug);
}

static void compressed_modules_are_read_whole_or_refused(void **state)
{
	static const char *const tools[] = {"xz -1", "zstd", "gzip"};
	const char *plain = dummy_module("modules"), *path = scratch_path("packed");

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++) {
		shell_output("%s <%s >%s", tools[i], plain, path);
		struct binary *binary = open_binary(path);

		assert_int_equal(symbol_named(symbols_of(binary), "dummy_xmit")->kind, SYMBOL_CODE);
		binary_close(binary);
		shell_output("truncate -s -3 %s", path);
		assert_refused(path, "truncated or corrupt");
		shell_output("echo some text | %s >%s", tools[i], path);
		assert_refused(path, "does not unpack to an ELF file");
	}
}

static void what_is_no_usable_file_is_named(void **state)
{
	(void)state;
	assert_refused(scratch_path("missing"), "cannot open");
	assert_refused(scratch_path(""), "not a regular file");
	shell_output("mkfifo %s", scratch_path("fifo"));
	assert_refused(scratch_path("fifo"), "not a regular file");
	assert_refused(scratch_write("empty", "", 0), "empty");
	assert_refused(scratch_write("script", "#!/bin/sh\n", 10), "not an ELF file");
	shell_output("clang -target riscv64-linux -c -xc /dev/null -o %s", scratch_path("riscv"));
	assert_refused(scratch_path("riscv"), "another machine");
}

static void a_cut_file_is_refused_wherever_it_ends(void **state)
{
	CLEANUP_TEXT struct text file = {0};

	(void)state;
	assert_null(file_read("/bin/true", SIZE_MAX / 2, &file));
	for (size_t size = 4; size < file.length; size += 1 + size / 8)
		assert_refused(scratch_write("cut", file.data, size), "truncated or corrupt");
	assert_refused(scratch_write("cut", file.data, file.length - 1), "truncated or corrupt");
}

/* True if the file was accepted. Every pointer that it gives must lead to real memory. */
static bool read_everything(const char *path)
{
	struct binary *binary;
	struct symbol_table *table;
	reference_vector references = {0};
	CLEANUP_ARENA struct arena arena = {0};
	CLEANUP_ERROR struct error *error = binary_open(path, &binary);
	size_t size;

	if (!error)
		error = binary_symbols(binary, &table);
	for (size_t i = 0; !error && i < table->count; i++) {
		const uint8_t *bytes = binary_bytes_at(binary, table->items[i].address, &size);

		assert_non_null(symbol_table_find(table, table->items[i].name));
		if (bytes)
			arena_copy(&arena, bytes + size - 1, 1);
	}
	if (!error) {
		binary_module_name(binary);
		binary_references(binary, "__mcount_loc", &arena, &references);
	}
	assert_true(!error || strstr(error->message, path));
	binary_close(binary);
	return !error;
}

static void damaged_files_never_lead_outside_themselves(void **state)
{
	const char *const originals[] = {"/bin/true", scratch_path("dummy.ko")};
	unsigned seed = 1, accepted = 0, rounds = 1500;

	(void)state;
	shell_output("xz -dc %s >%s", dummy_module("image"), originals[1]);
	for (unsigned round = 0; round < rounds; round++) {
		CLEANUP_TEXT struct text file = {0};

		assert_null(file_read(originals[round % 2], SIZE_MAX / 2, &file));
		/* The headers and the tables are at the two ends. */
		for (int i = 0; i < 8; i++) {
			size_t at = (size_t)rand_r(&seed) % 6000;

			file.data[i % 2 ? at : file.length - 1 - at] = (char)rand_r(&seed);
		}
		accepted += read_everything(scratch_write("damaged", file.data, file.length));
	}
	assert_in_range(accepted, 1, rounds - 1);
}

static void only_the_gnu_note_is_a_build_id(void **state)
{
	static const uint8_t notes[] = "\4\0\0\0\4\0\0\0\3\0\0\0Xen\0abcd"
				       "\4\0\0\0\3\0\0\0\3\0\0\0GNU\0\x01\xab\xff";

	(void)state;
	assert_string_equal(note_build_id(&test_arena, notes, sizeof(notes) - 1), "01abff");
	assert_null(note_build_id(&test_arena, notes, sizeof(notes) - 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_layout_maps_addresses_to_the_file),
		cmocka_unit_test(versions_are_kept_and_no_symbol_is_listed_twice),
		cmocka_unit_test(a_module_and_its_debug_file_share_a_layout),
		cmocka_unit_test(compressed_modules_are_read_whole_or_refused),
		cmocka_unit_test(what_is_no_usable_file_is_named),
		cmocka_unit_test(a_cut_file_is_refused_wherever_it_ends),
		cmocka_unit_test(damaged_files_never_lead_outside_themselves),
		cmocka_unit_test(only_the_gnu_note_is_a_build_id),
	};

	return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
