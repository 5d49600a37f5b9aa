#include "arch/x86_64/x86_64.h"

#define AT(word) ((word)*WORD_SIZE)
#define NUMBERED(name, word)                                                                       \
	{                                                                                          \
#name, {#name, #name "d", #name "w", #name "b" }, AT(word)                         \
	}

enum {
	CODE_SEGMENT = 51
};

/* By DWARF number. The kernel's "ax" is the whole register, so those have no name for 16 bits. */
static const struct register_info registers[] = {
	{"ax", {"rax", "eax", NULL, "al"}, AT(10)},
	{"dx", {"rdx", "edx", NULL, "dl"}, AT(12)},
	{"cx", {"rcx", "ecx", NULL, "cl"}, AT(11)},
	{"bx", {"rbx", "ebx", NULL, "bl"}, AT(5)},
	{"si", {"rsi", "esi", NULL, "sil"}, AT(13)},
	{"di", {"rdi", "edi", NULL, "dil"}, AT(14)},
	{"bp", {"rbp", "ebp", NULL, "bpl"}, AT(4)},
	{"sp", {"rsp", "esp", NULL, "spl"}, AT(19)},
	NUMBERED(r8, 9),
	NUMBERED(r9, 8),
	NUMBERED(r10, 7),
	NUMBERED(r11, 6),
	NUMBERED(r12, 3),
	NUMBERED(r13, 2),
	NUMBERED(r14, 1),
	NUMBERED(r15, 0),
	{"ip", {"rip", "eip"}, AT(16)},
	[X86_FLAGS] = {"flags", {"rflags", "eflags"}, AT(18)},
	[CODE_SEGMENT] = {"cs", {NULL}, AT(17)},
	[52] = {"ss", {NULL}, AT(20)},
	/* DWARF has no number for the register below, and leaves 56 unused. */
	[56] = {"orig_ax", {"orig_rax"}, AT(15)},
};

const struct register_set x86_registers = {
	.all = registers,
	.count = ARRAY_SIZE(registers),
	.result = X86_AX,
	.second_result = X86_DX,
	.result_address = X86_DI,
	.frame_pointer = X86_BP,
	.stack_pointer = X86_SP,
	.instruction_pointer = X86_IP,
	.link = NO_REGISTER,
	.arguments = {X86_DI, X86_SI, X86_DX, X86_CX, 8, 9},
	.argument_count = X86_ARGUMENT_REGISTERS,
	.preserved = 1 << X86_BX | 1 << X86_BP | 1 << X86_SP | 15 << 12,
	.mode = {CODE_SEGMENT, 0xffff, 0x33},
	.graph_entry = ((1 << 10) - 1) & ~(1 << X86_BX),
	.graph_return = 1 << X86_AX | 1 << X86_DX | 1 << X86_BP,
	.graph_lack = "on this kernel kprobe_multi has only the registers ax, cx, dx, si, di, r8, "
		      "r9, bp and sp at an entry, and ax, dx and bp at a return",
};
