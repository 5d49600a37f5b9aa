#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "arch/architecture.h"
#include "arch/syscalls.h"
#include "file_support.h"

#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

static void registers_are_where_the_kernel_saves_them(void **state)
{
	static const char *const saved[] = {"r15", "r14",     "r13", "r12", "bp",    "bx", "r11",
					    "r10", "r9",      "r8",  "ax",  "cx",    "dx", "si",
					    "di",  "orig_ax", "ip",  "cs",  "flags", "sp", "ss"};
	string_vector names = {0};
	uint32_t number, bits;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(saved); i++) {
		assert_true(register_by_name(saved[i], &number, &bits));
		assert_int_equal(bits, 64);
		assert_int_equal(register_offset(number), 8 * i);
		assert_string_equal(register_name(number), saved[i]);
	}
	register_names(&test_arena, &names);
	assert_int_equal(names.count, ARRAY_SIZE(saved));
	assert_null(register_name(17));
	assert_null(register_name(UINT64_MAX));
}

static void registers_have_dwarf_numbers_and_widths(void **state)
{
	static const struct {
		const char *name;
		uint32_t number, bits;
	} cases[] = {{"rax", 0, 64}, {"edx", 1, 32},   {"cl", 2, 8},   {"rbx", 3, 64},
		     {"esi", 4, 32}, {"dil", 5, 8},    {"rbp", 6, 64}, {"rsp", 7, 64},
		     {"r8d", 8, 32}, {"r15w", 15, 16}, {"rip", 16, 64}};
	static const char *const call[] = {"di", "si", "dx", "cx", "r8", "r9"};
	uint32_t number, bits;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(register_by_name(cases[i].name, &number, &bits));
		assert_int_equal(number, cases[i].number);
		assert_int_equal(bits, cases[i].bits);
	}
	assert_false(register_by_name("ah", &number, &bits));
	assert_false(register_by_name("xmm0", &number, &bits));
	for (size_t i = 0; i < arch->registers->argument_count; i++) {
		assert_string_equal(register_name(argument_register(i)), call[i]);
		assert_true(register_by_name(i == 3 ? "r10" : call[i], &number, &bits));
		assert_int_equal(arch->syscalls->word_offset(SYSCALL_NATIVE, i),
				 register_offset(number));
	}
}

static void a_boundary_names_its_neighbours(void **state)
{
	/* endbr64; call; push %rbp; ud1 0x2(%rax),%eax; ret */
	static const char code[] = "\xf3\x0f\x1e\xfa\xe8\0\0\0\0\x55\x0f\xb9\x40\x02\xc3";
	struct boundary inside = arch->code->boundary(CODE(code), 6);

	(void)state;
	assert_int_equal(inside.verdict, BOUNDARY_NO);
	assert_int_equal(inside.before, 4);
	assert_int_equal(inside.after, 9);
	assert_int_equal(arch->code->boundary(CODE(code), 0).verdict, BOUNDARY_YES);
	assert_int_equal(arch->code->boundary(CODE(code), 10).verdict, BOUNDARY_YES);
	assert_int_equal(arch->code->boundary(CODE(code), 12).verdict, BOUNDARY_NO);
	assert_int_equal(arch->code->boundary(CODE(code), 12).after, 14);
	assert_int_equal(arch->code->boundary(CODE("\x55\x06\xc3"), 2).verdict, BOUNDARY_UNKNOWN);
	assert_int_equal(arch->code->boundary(CODE("\x55\x06\xc3"), 2).before, 1);
	assert_int_equal(arch->code->boundary(CODE("\x55"), 9).verdict, BOUNDARY_UNKNOWN);
	assert_int_equal(arch->code->landing_pad(CODE(code)), 4);
	assert_int_equal(arch->code->landing_pad(CODE("\xf3\x0f\x1e")), 0);
}

/* A wrong length would put a uprobe inside an instruction. The C library has the rarest ones. */
static void lengths_in_the_c_library_agree_with_objdump(void **state)
{
	const char *path = shell_output("gcc -print-file-name=libc.so.6");
	char *lines = shell_output("objdump -d -j .text --insn-width=16 %s | "
				   "awk -F'\\t' 'NF > 2 { print $1, split($2, bytes, \" \"), $3 }'",
				   path);
	struct binary *binary = open_binary(path);
	size_t agreed = 0, unknown = 0, size;

	(void)state;
	for (char *line, *rest; (line = strsep(&lines, "\n"));) {
		const uint8_t *code = binary_bytes_at(binary, strtoull(line, &rest, 16), &size);
		size_t length = strtoul(rest + 1, NULL, 10);
		struct boundary found = arch->code->boundary(code, size, 1);

		/* objdump shows fwait as a part of the instruction after it. */
		if (found.verdict != BOUNDARY_UNKNOWN && found.after != length && code[0] != 0x9b)
			fail_msg("length %zu for %s", found.after, line);
		*(found.verdict == BOUNDARY_UNKNOWN ? &unknown : &agreed) += 1;
	}
	assert_true(agreed > 100000 && unknown < agreed / 50);
	binary_close(binary);
}

static void kprobes_refuse_a_few_instructions(void **state)
{
	(void)state;
	assert_false(arch->code->takes_kprobe(CODE("\xcc")));            /* int3 */
	assert_false(arch->code->takes_kprobe(CODE("\x48\xcf")));        /* iretq */
	assert_false(arch->code->takes_kprobe(CODE("\x8e\xd0")));        /* mov %eax,%ss */
	assert_false(arch->code->takes_kprobe(CODE("\xff\x50\x08")));    /* call *8(%rax) */
	assert_true(arch->code->takes_kprobe(CODE("\x8e\xd8")));         /* mov %eax,%ds */
	assert_true(arch->code->takes_kprobe(CODE("\x41\xff\xd3")));     /* call *%r11 */
	assert_true(arch->code->takes_kprobe(CODE("\xff\x15\0\0\0\0"))); /* a paravirtual call */
	assert_true(arch->code->takes_kprobe(CODE("\x66")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(registers_are_where_the_kernel_saves_them),
		cmocka_unit_test(registers_have_dwarf_numbers_and_widths),
		cmocka_unit_test(a_boundary_names_its_neighbours),
		cmocka_unit_test(lengths_in_the_c_library_agree_with_objdump),
		cmocka_unit_test(kprobes_refuse_a_few_instructions),
	};

	return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
