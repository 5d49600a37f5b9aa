#include <elf.h>

#include "arch/aarch64/aarch64.h"

static const struct instruction_set code = {
	.alignment = A64_SIZE,
	.call_size = A64_SIZE,
	.call_pad = 0xd503245f,                   /* bti c */
	.frame_setups = {0x910003fd, 0x910043fd}, /* mov x29, sp; add x29, sp, #16 */
	.decode = a64_decode,
	.decode_steps = a64_decode_steps,
	.boundary = a64_boundary,
	.landing_pad = a64_landing_pad,
	.takes_kprobe = a64_takes_kprobe,
	.ends_in_atomic = a64_ends_in_atomic,
	.uprobe_fit = a64_uprobe_fit,
	.is_bug = a64_is_bug,
	.is_inside_instruction = a64_is_inside_instruction,
	.jump_condition = a64_jump_condition,
	.indirect_jump = a64_indirect_jump,
	.generation_address = a64_generation_address,
	.follows_table_lookup = a64_follows_table_lookup,
	.may_jump_to = a64_may_jump_to,
	.may_call = a64_may_call,
	.list_addresses = a64_list_addresses,
	.loaded_addresses = a64_loaded_addresses,
	.is_tracing_call = a64_is_tracing_call,
	.effect = a64_effect,
	.link_state = a64_link_state,
	.frame_at = a64_frame_at,
	.list_thread_uses = a64_list_thread_uses,
	.is_return = a64_is_return,
	.find_jump_table = a64_find_jump_table,
};

static const struct relocation_kind data_relocations[] = {
	{R_AARCH64_NONE, 0, false},  {R_AARCH64_ABS64, 8, false}, {R_AARCH64_ABS32, 4, false},
	{R_AARCH64_PREL64, 8, true}, {R_AARCH64_PREL32, 4, true},
};

static const struct constant constants[] = {
	{"O_DIRECTORY", 040000},
	{"O_NOFOLLOW", 0100000},
	{"O_DIRECT", 0200000},
	{"O_LARGEFILE", 0400000},
	{"O_TMPFILE", 020040000},
	{"O_TMPFILE_MASK", 020040100},
	{"PROT_BTI", 0x10},
	{"PROT_MTE", 0x20},
	{"PTRACE_PEEKMTETAGS", 33},
	{"PTRACE_POKEMTETAGS", 34},
	{NULL, 0},
};

const struct architecture aarch64_architecture = {
	.name = "aarch64",
	.title = "arm64",
	.triplet = "aarch64-linux-gnu",
	.registers = &a64_registers,
	.code = &code,
	.syscalls = &a64_syscalls,
	.kernel = &a64_kernel,
	.elf = {.machine = EM_AARCH64,
		.got = R_AARCH64_GLOB_DAT,
		.plt = R_AARCH64_JUMP_SLOT,
		.own = R_AARCH64_RELATIVE,
		.thread = R_AARCH64_TLS_TPREL,
		.ifunc = R_AARCH64_IRELATIVE,
		.thread_descriptor = R_AARCH64_TLSDESC,
		.thread_module = R_AARCH64_TLS_DTPMOD,
		.data_relocations = data_relocations,
		.data_relocation_count = ARRAY_SIZE(data_relocations),
		.thread_header_size = 2 * WORD_SIZE},
	.go = {.integers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
	       .integer_count = 16,
	       .float_count = 16,
	       .goroutine = 28},
	.tag_bits = 8,
	.constants = constants,
	.lay_out_call = a64_lay_out_call,
	.parse_sdt_operand = a64_parse_sdt_operand,
};
