/* arm64's instructions, against what binutils and the compilers make of them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <fnmatch.h>

#include "arch/aarch64/encoding.h"
#include "arch/effect.h"
#include "arch/registers.h"
#include "arch/result_flow.h"
#include "file_support.h"
#include "output/expr_text.h"

#define LIBC "/usr/aarch64-linux-gnu/lib/libc.so.6"

enum {
	BASE = 0x10000
};

struct code {
	const uint8_t *bytes;
	size_t size;
};

static int setup(void **state)
{
	arch = &aarch64_architecture;
	return scratch_setup(state);
}

/* Instructions are separated by ";". */
static struct code assemble(const char *text)
{
	struct code code;

	shell_output("echo '%s' | aarch64-linux-gnu-as -march=armv8.8-a -o %s", text,
		     scratch_path("code.o"));

	struct binary *binary = open_binary(scratch_path("code.o"));

	code.bytes = binary_section_data(binary, ".text", &code.size);
	code.bytes = arena_copy(&test_arena, code.bytes, code.size);
	binary_close(binary);
	return code;
}

static bool is(const char *mnemonic, const char *pattern)
{
	return fnmatch(pattern, mnemonic, FNM_EXTMATCH) == 0;
}

static enum flow_kind flow_by_name(const char *mnemonic)
{
	return is(mnemonic, "@(b|br)")              ? FLOW_JUMP
	       : is(mnemonic, "@(b.??|[ct]b?(n)z)") ? FLOW_BRANCH
	       : is(mnemonic, "@(ret|brk|udf)")     ? FLOW_STOP
	       : equals(mnemonic, "nop")            ? FLOW_PADDING
						    : FLOW_NEXT;
}

static void check_operands(uint32_t word, const char *mnemonic, const char *operands)
{
	const char *number = strchr(operands, '#'), *bracket = strchr(operands, '[');
	struct a64_access access;
	uint32_t first, bits;

	if (register_by_name(arena_strndup(&test_arena, operands, strcspn(operands, ",")), &first,
			     &bits) &&
	    !is(mnemonic, "@(st*|?(c)cm[pn]|tst|[ct]b?(n)z|b?(l)r|ctermeq)"))
		assert_true(a64_written(word) >> first & 1);
	if (is(mnemonic, "@(cm[pn]|tst|ccm[pn])"))
		assert_true(!a64_written(word) && a64_may_set_flags(word));
	if (a64_classify(word) == A64_LOGIC_NUMBER)
		assert_int_equal(a64_bitmask(word), strtoull(number + 1, NULL, 0));
	if (a64_classify(word) == A64_MOVE_WIDE && equals(mnemonic, "mov"))
		assert_int_equal(a64_wide_number(word), strtoull(number + 1, NULL, 0));
	if (!a64_find_access(word, &access))
		return;
	assert_int_equal(access.loaded_size != 0, starts_with(mnemonic, "ld"));
	assert_int_equal(access.change ?: access.offset, number ? strtoll(number + 1, NULL, 0) : 0);
	assert_int_equal(access.change != 0, strchr(bracket, '!') || strstr(bracket, "],"));
	assert_int_equal(access.is_signed, is(mnemonic, "ld*s[bhw]"));
}

static void libc_decodes_as_objdump_says(void **state)
{
	char *listing = shell_output("aarch64-linux-gnu-objdump -d -j .text " LIBC);
	size_t count = 0;

	(void)state;
	for (char *line; (line = strsep(&listing, "\n"));) {
		char *operands;
		const uint64_t address = strtoull(line, &operands, 16);

		if (*line != ' ' || *operands != ':')
			continue;

		CLEANUP_ARENA struct arena arena = {0};
		const uint32_t word = (uint32_t)strtoul(operands + 1, &operands, 16);
		decoded_instruction_vector decoded = {0};

		operands += strspn(operands, " \t");

		const char *mnemonic = strsep(&operands, "\t");
		if (equals(mnemonic, "ret") && operands)
			mnemonic = "br";

		const char *label = operands ? strstr(operands, " <") : NULL;

		assert_int_equal(arch->code->decode((const uint8_t *)&word, sizeof(word), address,
						    &arena, &decoded),
				 sizeof(word));
		assert_int_equal(decoded.items->flow, flow_by_name(mnemonic));
		assert_int_equal(decoded.items->is_call, is(mnemonic, "@(bl|blr|svc)"));
		assert_int_equal(decoded.items->is_return, equals(mnemonic, "ret"));
		while (label && label > operands && label[-1] != ' ')
			label--;
		assert_int_equal(a64_target(word, address), label ? strtoull(label, NULL, 16) : 0);
		check_operands(word, mnemonic, operands ?: "");
		count++;
	}
	assert_true(count > 100000);
}

static void probes_keep_off_what_the_kernel_cannot_step(void **state)
{
	static const struct {
		const char *text;
		bool takes_kprobe;
		enum uprobe_fit fit;
	} cases[] = {
		{"paciasp", true, UPROBE_FITS},
		{"bti c", true, UPROBE_FITS},
		{"ret", true, UPROBE_FITS},
		{"adrp x0, .", true, UPROBE_FITS},
		{"ldaddal x0, x1, [x2]", true, UPROBE_FITS},
		{"mrs x0, tpidr_el0", true, UPROBE_FITS},
		{"mov x0, 1; ldxr x1, [x2]; stxr w3, x0, [x2]", true, UPROBE_FITS},
		{"autiasp", false, UPROBE_IGNORED},
		{"svc 0", false, UPROBE_IGNORED},
		{"msr daifset, 3", false, UPROBE_IGNORED},
		{"mrs x0, daif", false, UPROBE_IGNORED},
		{"ldaxr x1, [x2]", false, UPROBE_IGNORED},
		{"ldr d0, .", false, UPROBE_IGNORED},
		{"ldr x0, .", true, UPROBE_MISRUN},
		{"retaa", false, UPROBE_MISRUN},
		{"braa x1, x2", false, UPROBE_MISRUN},
		{"cpyfp [x0]!, [x1]!, x2!; cpyfm [x0]!, [x1]!, x2!; cpyfe [x0]!, [x1]!, x2!", false,
		 UPROBE_MISRUN},
		{"cmp x1, x0; b.ne .+8; stlxr w3, x0, [x2]", false, UPROBE_MISRUN},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct code code = assemble(cases[i].text);

		assert_int_equal(arch->code->takes_kprobe(code.bytes, code.size),
				 cases[i].takes_kprobe);
		assert_int_equal(arch->code->uprobe_fit(code.bytes, code.size), cases[i].fit);
	}
}

static const struct expr *with_registers(const struct expr *node, void *value)
{
	if (node->kind == EXPR_REGISTER)
		return expr_constant(&test_arena, *(uint64_t *)value);
	if (node->kind == EXPR_BITS)
		return expr_bits(&test_arena, node->left, (uint32_t)node->number, node->size,
				 node->is_signed);
	return node->right ? expr_binary(&test_arena, node->kind, node->is_signed, node->left,
					 node->right)
			   : node;
}

static bool is_taken(const uint8_t *code, uint64_t value)
{
	const struct expr *folded =
		expr_rewrite(&test_arena, arch->code->jump_condition(&test_arena, code, A64_SIZE),
			     with_registers, &value);

	assert_int_equal(folded->kind, EXPR_CONSTANT);
	return folded->number;
}

static void branches_go_by_their_conditions(void **state)
{
	const struct code flags = assemble(
		".irp c, eq, ne, hs, lo, mi, pl, vs, vc, hi, ls, ge, lt, gt, le; b.\\\\c .; .endr");
	const struct code tests = assemble("cbz w1, .; cbnz x1, .; tbz x1, 33, .; tbnz w1, 0, .");

	(void)state;
	for (uint64_t nzcv = 0; nzcv < 16; nzcv++) {
		const bool n = nzcv & 8, z = nzcv & 4, c = nzcv & 2, v = nzcv & 1;
		const bool holds[] = {z, c, n, v, c && !z, n == v, !z && n == v};

		for (size_t i = 0; i < 2 * ARRAY_SIZE(holds); i++)
			assert_int_equal(is_taken(flags.bytes + A64_SIZE * i, nzcv << 28),
					 holds[i / 2] ^ i % 2);
	}
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(is_taken(tests.bytes + A64_SIZE * i, UINT64_C(1) << 33), i < 2);
}

static void a_value_is_read_before_its_instruction(void **state)
{
	static const char *const cases[][2] = {
		{"mov x1, x19", "%x19"},
		{"add x1, sp, 16", "%sp+16"},
		{"ldr x1, [x2, 8]", "+8(%x2)"},
		{"str x0, [sp]", "%x1"},
		{"mov x1, -2", "-2"},
		{"ldp x0, x1, [sp]", NULL},
		{"ldr x0, [x1], 8", NULL},
		{"mul x1, x2, x3", NULL},
		{"bl .", NULL},
	};
	const struct location after = {.kind = LOCATION_VALUE,
				       .expr = expr_leaf(&test_arena, EXPR_REGISTER, 1)};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct code code = assemble(cases[i][0]);
		const struct location before =
			location_before_instruction(&test_arena, &after, code.bytes, code.size);
		CLEANUP_TEXT struct text text = {0};

		assert_int_equal(before.kind, cases[i][1] ? LOCATION_VALUE : LOCATION_NONE);
		if (!cases[i][1])
			continue;
		expr_describe(before.expr, &text);
		assert_string_equal(text_string(&text), cases[i][1]);
	}
}

static void a_result_is_followed_to_the_return(void **state)
{
	static const struct {
		const char *text;
		unsigned flow;
	} cases[] = {
		{"mov w19, w0; bl .+400; sxtw x0, w19; ret", RETURNS_IT},
		{"mov w9, w0; bl .+400; mov w0, w9; ret", RETURNS_OTHER | RETURNS_UNRELATED},
		{"cmn x0, 4096; b.hi 1f; mov x0, 0; 1: ret", RETURNS_IT},
		{"tbnz w0, 31, 1f; ret; 1: mov w0, -12; ret", RETURNS_OTHER_ERROR},
		{"cmp w0, 0; csel w0, w0, wzr, ge; ret", RETURNS_OTHER},
		{"cmp w0, 0; add x5, x6, 1; cbz x7, 1f; 1: b.lt 2f; mov w0, 1; 2: ret", RETURNS_IT},
		{"stp x1, x0, [sp, -16]!; bl .+400; ldp x1, x0, [sp], 16; ret", RETURNS_IT},
		{"cbz w0, 1f; mov w0, -2; 1: ret", RETURNS_SAME},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct code code = assemble(cases[i].text);
		machine_code steps = {0};

		assert_true(
			arch->code->decode_steps(code.bytes, code.size, BASE, &test_arena, &steps));
		assert_int_equal(result_flow(&steps, BASE, -2, -2), cases[i].flow);
	}
}

static void the_link_register_is_live_outside_the_frame(void **state)
{
	const struct code code =
		assemble("paciasp; sub sp, sp, 32; stp x29, x30, [sp, 16]; add x29, sp, 16;"
			 "1: cbz x0, 2f; sub x0, x0, 1; b 1b; 2: ldp x29, x30, [sp, 16]; add sp, "
			 "sp, 32; ret");

	(void)state;
	for (size_t i = 0; i < code.size / A64_SIZE; i++)
		assert_int_equal(arch->code->link_state(code.bytes, code.size, i * A64_SIZE),
				 i >= 4 && i <= 7 ? LINK_SAVED : LINK_LIVE);
}

/* Each case leads to the call of its own function, whose name has the case's number. */
static void check_switch(const char *compiler)
{
	const char *program = scratch_path("switch");
	CLEANUP_TEXT struct text source = {0};
	decoded_instruction_vector decoded = {0};
	struct jump_table table = {0};
	const uint32_t count = 20;
	size_t size;

	for (uint32_t i = 0; i < count; i++)
		text_printf(&source, "__attribute__((weak)) void f%u(void) {}\n", i);
	text_add(&source, "int _start(unsigned n) { switch (n) {");
	for (uint32_t i = 0; i < count; i++)
		text_printf(&source, "case %u: f%u(); break;\n", i, i);
	shell_output("echo '%s} return 1; }' | %s -O2 -nostdlib -static -xc - -o %s", source.data,
		     compiler, program);

	struct binary *binary = open_binary(program);
	const struct symbol *start = symbol_named(symbols_of(binary), "_start");
	const uint8_t *code = binary_bytes_at(binary, start->address, &size);

	arch->code->decode(code, start->size, start->address, &test_arena, &decoded);
	vector_for_each(jump, &decoded) {
		const size_t before = jump->address - start->address;

		if (jump->is_indirect)
			assert_true(arch->code->follows_table_lookup(code + before, before) &&
				    arch->code->find_jump_table(code + before, before,
								jump->address, &table));
	}
	assert_int_equal(table.count, count);
	assert_int_equal(table.width, 1);
	for (uint32_t i = 0; i < count; i++) {
		const uint8_t entry = *binary_bytes_at(binary, table.address + i, &size);
		const int64_t distance = table.is_signed && entry >= 0x80 ? entry - 0x100 : entry;
		const uint64_t target = table.base + (uint64_t)distance * table.scale;

		assert_int_equal(
			decoded.items[(target - start->address) / A64_SIZE].reference,
			symbol_named(symbols_of(binary), arena_printf(&test_arena, "f%u", i))
				->address);
	}
	assert_null(symbol_table_find(symbols_of(binary), "$x"));
	binary_close(binary);
}

static void the_tables_of_switches_are_found(void **state)
{
	(void)state;
	check_switch("aarch64-linux-gnu-gcc");
	check_switch("clang --target=aarch64-linux-gnu");
}

static void a_frame_is_gone_though_an_outlined_part_has_set_the_stack_pointer(void **state)
{
	static const uint32_t words[] = {
		0xa9be7bfd, /* stp x29, x30, [sp, #-32]! */
		0x910003fd, /* mov x29, sp */
		0xcb2063ff, /* sub sp, sp, x0 */
		0x94000010, /* bl to "mov sp, x29" */
		0xa8c27bfd, /* ldp x29, x30, [sp], #32 */
		0xd65f03c0, /* ret */
	};
	struct code_frame frame;

	(void)state;
	assert_true(a64_frame_at((const uint8_t *)words, sizeof(words), 5 * A64_SIZE, &frame));
	assert_int_equal(frame.from_stack, 0);
	assert_int_equal(frame.saved[A64_LR], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libc_decodes_as_objdump_says),
		cmocka_unit_test(probes_keep_off_what_the_kernel_cannot_step),
		cmocka_unit_test(branches_go_by_their_conditions),
		cmocka_unit_test(a_value_is_read_before_its_instruction),
		cmocka_unit_test(a_result_is_followed_to_the_return),
		cmocka_unit_test(the_link_register_is_live_outside_the_frame),
		cmocka_unit_test(a_frame_is_gone_though_an_outlined_part_has_set_the_stack_pointer),
		cmocka_unit_test(the_tables_of_switches_are_found),
	};

	return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
