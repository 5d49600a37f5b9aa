/* What bpf/ has to know about x86-64. */
#pragma once

#include "vmlinux.h"

#include <stdbool.h>

enum {
	PAGE_SIZE = 4096,
	/* A kprobe sees the instruction pointer this far past its instruction. */
	ARCH_BREAKPOINT_SIZE = 1,
	ARCH_HAS_LINK_REGISTER = false,
};

/* The address without the bits that the processor ignores. */
static inline __u64 arch_untagged(__u64 address)
{
	return address;
}

/* A return address without its signature. */
static inline __u64 arch_unsigned(__u64 address)
{
	return address;
}

static inline bool arch_is_user_address(__u64 address)
{
	return (__s64)address >= 0;
}

/*
 * The function graph tracer's return hook keeps the registers just below the return address. From
 * Linux 6.14 into 6.18 it did not save the stack pointer: it left that word as it was, or later put
 * the registers' own address there.
 */
static inline bool arch_graph_saves_stack_pointer(const struct pt_regs *registers)
{
	return registers->sp == (__u64)registers + sizeof(*registers) + 8;
}

/* The stack pointer as it was at the entry of a function that is starting or has just returned. */
static inline __u64 arch_frame(const struct pt_regs *registers, bool is_return, bool is_graph)
{
	if (!is_return)
		return registers->sp;
	if (!is_graph || arch_graph_saves_stack_pointer(registers))
		return registers->sp - 8;

	__u64 end = (__u64)registers + sizeof(*registers);

	return registers->sp == (__u64)registers ? end : end - 8;
}

static inline __u64 arch_frame_pointer(const struct pt_regs *registers)
{
	return registers->bp;
}

/* Where Go keeps the running goroutine, which starts with the two ends of its stack. */
static inline __u64 arch_goroutine(const struct pt_regs *registers)
{
	return registers->r14;
}

static inline __u64 arch_stack_pointer(const struct pt_regs *registers)
{
	return registers->sp;
}

/* With a link register: the return address, at a function's entry and just before it returns. */
static inline __u64 arch_link(const struct pt_regs *registers)
{
	(void)registers;
	return 0;
}

/* At a return probe, where the function returns to. */
static inline __u64 arch_caller(const struct pt_regs *registers)
{
	return registers->ip;
}

/*
 * `code` is the 8 bytes at `address`. The kernel's return hook starts by pushing its own address,
 * or before Linux 5.16 the stack pointer and the flags.
 */
static inline bool arch_is_return_hook(__u64 address, __u64 code)
{
	return ((__u8)code == 0x68 && (__u32)(code >> 8) == (__u32)address) ||
	       (__u16)code == 0x9c54;
}

/* The code on both sides of a return address. */
struct arch_code {
	__u64 before, after;
};

/* The byte that is `distance` (1 to 8) before the address. */
static inline __u8 arch_byte_before(struct arch_code code, int distance)
{
	return (__u8)(code.before >> (64 - 8 * distance));
}

/* Whether an instruction "call *OPERAND" starts so far back, with these bits in its ModRM byte. */
static inline bool arch_has_indirect_call(struct arch_code code, int distance, __u8 mask, __u8 bits)
{
	return ((code.before >> (64 - 8 * distance)) & (mask << 8 | 0xff)) == (bits << 8 | 0xff);
}

static inline bool arch_follows_call(struct arch_code code)
{
	__u8 opcode = arch_byte_before(code, 5), next = arch_byte_before(code, 4);

	if (opcode == 0xe8)
		return true;
	/* A kprobe on the call, unless it is the padding after some function's end. */
	if (opcode == 0xcc && next != 0xcc && next != 0x90 && next != 0x0f && next != 0x66)
		return true;
	return arch_has_indirect_call(code, 2, 0x38, 0x10) ||
	       arch_has_indirect_call(code, 3, 0xb8, 0x10) ||
	       arch_has_indirect_call(code, 4, 0xff, 0x54) ||
	       arch_has_indirect_call(code, 6, 0x78, 0x10) ||
	       arch_has_indirect_call(code, 7, 0x7f, 0x14);
}

/*
 * Whether it is where a function's call to its tracers returns to, with or without a landing pad.
 *
 * In a trampoline's context the arguments are followed by a result, if some program waits for the
 * return; the saved frame pointer; this address, unless the function came by a jump, as it does to
 * such a trampoline from Linux 6.19; and the function's own return address.
 */
static inline bool arch_follows_ftrace_call(__u64 address, __u64 function)
{
	return address == function + 5 || address == function + 9;
}

/* Modules and BPF code lie above this; with KASLR, so may the kernel. */
static inline bool arch_may_be_generated_code(__u64 address)
{
	return address >= 0xffffffffa0000000;
}

/* An fexit trampoline follows its call with "mov %rax,-8(%rbp)" and a long nop or jump. */
static inline bool arch_is_in_trampoline(struct arch_code code)
{
	return code.after == 0x00441f0ff8458948 || (code.after & 0xffffffffff) == 0xe9f8458948;
}

/*
 * Where the function that a trampoline calls at `address` entered it from, if it did so by a call.
 * ARCH_ANY_ADDRESS under a live patch, where it always does, and the trampoline calls a register.
 */
#define ARCH_ANY_ADDRESS (~0ULL)

static inline __u64 arch_trampoline_origin(__u64 address, struct arch_code code)
{
	if (arch_byte_before(code, 5) != 0xe8)
		return ARCH_ANY_ADDRESS;
	return address + (__u64)((__s64)code.before >> 32);
}

/* Page tables: each fills a page, and an entry holds the next one's physical address. */
enum {
	ARCH_TABLE_LEVELS = 5 /* at most */
};

/* The physical address of the table that the entry leads to; 0 if it is absent or a huge page. */
static inline __u64 arch_next_table(__u64 entry)
{
	return (entry & 0x81) == 1 ? entry & 0x000ffffffffff000 : 0;
}
