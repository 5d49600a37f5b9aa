/* What bpf/ has to know about arm64. x86_64/arch.h says what each function is for. */
#pragma once

#include "vmlinux.h"

#include <stdbool.h>

enum {
	PAGE_SIZE = 4096, /* the smallest */
	ARCH_BREAKPOINT_SIZE = 0,
	ARCH_HAS_LINK_REGISTER = true,
	ARCH_TABLE_LEVELS = 5,
};

/* Else the compiler may choose among addresses in the context, which the verifier forbids. */
#define REGISTER(registers, name) (*(const volatile __u64 *)&(registers)->name)

/* The processor ignores the top byte, and bit 55 tells whose an address is. */
static inline __u64 arch_untagged(__u64 address)
{
	return (__u64)((__s64)(address << 8) >> 8);
}

static inline bool arch_is_user_address(__u64 address)
{
	return (__s64)(address << 8) >= 0;
}

/* Code lies within 48 bits, and a signature takes those above. */
static inline __u64 arch_unsigned(__u64 address)
{
	return address << 16 >> 16 | (__u64)((__s64)(address << 8) >> 63) << 48;
}

static inline bool arch_graph_saves_stack_pointer(const struct pt_regs *registers)
{
	(void)registers;
	return false;
}

/* A call pushes nothing, so a return leaves the stack pointer as the entry had it. */
static inline __u64 arch_frame(const struct pt_regs *registers, bool is_return, bool is_graph)
{
	(void)is_return;
	(void)is_graph;
	return REGISTER(registers, sp);
}

static inline __u64 arch_frame_pointer(const struct pt_regs *registers)
{
	return REGISTER(registers, regs[29]);
}

static inline __u64 arch_goroutine(const struct pt_regs *registers)
{
	return REGISTER(registers, regs[28]);
}

static inline __u64 arch_stack_pointer(const struct pt_regs *registers)
{
	return REGISTER(registers, sp);
}

static inline __u64 arch_link(const struct pt_regs *registers)
{
	return arch_unsigned(REGISTER(registers, regs[30]));
}

static inline __u64 arch_caller(const struct pt_regs *registers)
{
	return REGISTER(registers, pc);
}

/* The hook is "brk #7". An older one makes room for the registers, and stores x0 and x1. */
static inline bool arch_is_return_hook(__u64 address, __u64 code)
{
	(void)address;
	return (__u32)code == 0xd42000e0 || (code & 0xffffffffffc003ff) == 0xa90007e0d10003ff;
}

struct arch_code {
	__u64 before, after;
};

/* "adr x30, .+8; ret x10" is how an fexit trampoline calls its function; an older one has blr. */
static inline bool arch_is_in_trampoline(struct arch_code code)
{
	return code.before == 0xd65f01401000005e ||
	       (code.before >> 32 == 0xd63f0140 &&
		(code.after & 0xffffffffffc003ff) == 0xd503201ff90003e0);
}

/* bl, blr, or a kprobe on one. */
static inline bool arch_follows_call(struct arch_code code)
{
	const __u32 last = code.before >> 32;

	return last >> 26 == 0x25 || (last & 0xfefff000) == 0xd63f0000 || last == 0xd4200080 ||
	       arch_is_in_trampoline(code);
}

/*
 * In a trampoline's context the arguments are followed by a result, if some program waits for the
 * return; two saved registers; perhaps a word of padding; a frame record with this address; and
 * one with the function's own return address.
 */
static inline bool arch_follows_ftrace_call(__u64 address, __u64 function)
{
	return address == function + 8 || address == function + 12;
}

static inline bool arch_may_be_generated_code(__u64 address)
{
	return address != 0;
}

/* A function always enters its trampoline by a call. */
#define ARCH_ANY_ADDRESS (~0ULL)

static inline __u64 arch_trampoline_origin(__u64 address, struct arch_code code)
{
	(void)address;
	(void)code;
	return ARCH_ANY_ADDRESS;
}

/* Bits 8 and 9 may be the highest of a 52-bit address. */
static inline __u64 arch_next_table(__u64 entry)
{
	return (entry & 0x303) == 3 ? entry & 0x0003fffffffff000 : 0;
}

#undef REGISTER
