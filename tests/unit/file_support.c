#include "file_support.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <stdio.h>

#include "base/file.h"

struct arena test_arena;
static char folder[] = "/tmp/varsnoop-test-XXXXXX";

int scratch_setup(void **state)
{
	(void)state;
	return mkdtemp(folder) ? 0 : -1;
}

int scratch_teardown(void **state)
{
	(void)state;
	shell_output("rm -r %s", folder);
	arena_deinit(&test_arena);
	return 0;
}

const char *scratch_path(const char *name)
{
	return arena_printf(&test_arena, "%s/%s", folder, name);
}

const char *scratch_write(const char *name, const void *bytes, size_t size)
{
	const char *path = scratch_path(name);
	FILE *file = fopen(path, "we");

	assert_non_null(file);
	assert_int_equal(fwrite(bytes, 1, size, file), size);
	assert_int_equal(fclose(file), 0);
	return path;
}

char *shell_output(const char *format, ...)
{
	CLEANUP_TEXT struct text command = {0};
	CLEANUP_TEXT struct text output = {0};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&command, format, arguments);
	va_end(arguments);
	FILE *stream = popen(text_string(&command), "r");

	assert_non_null(stream);
	assert_null(file_read_fd(fileno(stream), "a command's output", SIZE_MAX / 2, &output));
	assert_int_equal(pclose(stream), 0);
	if (output.length && output.data[output.length - 1] == '\n')
		output.length--;
	return arena_strdup(&test_arena, text_string(&output));
}

const char *guest_file(const char *kernel, const char *what)
{
	return shell_output("tests/guest/fetch %s %s", kernel, what);
}

const char *guest_kernel(size_t index)
{
	const char *name =
		shell_output("tests/guest/kernels --full dwarf | sed -n %zup", index + 1);

	assert_true(*name || index > 0);
	return *name ? name : NULL;
}

const char *newest_kernel(void)
{
	return shell_output("tests/guest/kernels --full dwarf | tail -n 1");
}

struct binary *open_binary(const char *path)
{
	struct binary *binary;

	assert_int_equal(error_report(binary_open(path, &binary)), 0);
	return binary;
}

struct symbol_table *symbols_of(struct binary *binary)
{
	struct symbol_table *table;

	assert_int_equal(error_report(binary_symbols(binary, &table)), 0);
	return table;
}

const struct symbol *symbol_named(struct symbol_table *table, const char *name)
{
	const struct symbol *symbol = symbol_table_find(table, name);

	if (!symbol)
		fail_msg("there is no symbol %s", name);
	return symbol;
}
