/* Real files for the tests of src/elf, src/kernel and src/symbolize. Any fault fails the test. */
#pragma once

#include "elf/binary.h"

/* A cmocka group's setup and teardown: they make and remove the scratch folder and `test_arena`. */
int scratch_setup(void **state);
int scratch_teardown(void **state);

extern struct arena test_arena;

const char *scratch_path(const char *name);
/* Gives the file's path. */
const char *scratch_write(const char *name, const void *bytes, size_t size);
/* Runs a shell command, and gives its output. */
char *shell_output(const char *format, ...) PRINTF_LIKE(1, 2);
/* `what` is "vmlinux", "modules" or anything else that tests/guest/fetch takes. */
const char *guest_file(const char *kernel, const char *what);

/* The names of the kernels whose debug info this run tests, oldest first; NULL past the last. */
const char *guest_kernel(size_t index);
const char *newest_kernel(void);

struct binary *open_binary(const char *path);
struct symbol_table *symbols_of(struct binary *binary);
const struct symbol *symbol_named(struct symbol_table *table, const char *name);
