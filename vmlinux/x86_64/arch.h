/* What bpf/ has to know about x86-64. */
#pragma once

#include "vmlinux.h"

#include <stdbool.h>

enum {
	PAGE_SIZE = 4096,
	/* A function's call to its tracers has returned within this many bytes of its start. */
	ARCH_ENTRY_BYTES = 16,
	/*
	 * In a trampoline's context the arguments are followed by perhaps a result, this many
	 * bytes, the address in the function that it returns to, and the one in the caller.
	 */
	ARCH_TRAMPOLINE_RETURNS = 8,
	/* A kprobe sees the instruction pointer this far past its instruction. */
	ARCH_BREAKPOINT_SIZE = 1,
};

static inline bool arch_is_user_address(__u64 address)
{
	return (__s64)address >= 0;
}

/* The stack pointer as it was at the entry of a function that is starting or has just returned. */
static inline __u64 arch_frame(const struct pt_regs *registers, bool is_return)
{
	return registers->sp - (is_return ? 8 : 0);
}

/* At a function's entry, where its return address is kept. */
static inline __u64 arch_return_slot(const struct pt_regs *registers)
{
	return registers->sp;
}

/* At a return probe, where the function returns to. */
static inline __u64 arch_caller(const struct pt_regs *registers)
{
	return registers->ip;
}

/* `code` is the 8 bytes at `address`. The kernel's return hook starts by pushing its own address.
 */
static inline bool arch_is_return_hook(__u64 address, __u64 code)
{
	return (__u8)code == 0x68 && (__u32)(code >> 8) == (__u32)address;
}

/* An fexit trampoline follows its call with "mov %rax,-8(%rbp)" and a long nop or jump. */
static inline bool arch_is_link_trampoline(__u64 code)
{
	return code == 0x00441f0ff8458948 || (code & 0xffffffffff) == 0xe9f8458948;
}

/* The verifier wants a constant offset in the load itself, which only assembly can promise. */
#define ARCH_WORD_CASE(index)                                                                      \
	case index:                                                                                \
		asm volatile("%0 = *(u64 *)(%1 + %2)"                                              \
			     : "=r"(word)                                                          \
			     : "r"(registers), "i"(8 * (index)));                                  \
		break
#define ARCH_WORD_CASES(first)                                                                     \
	ARCH_WORD_CASE(first);                                                                     \
	ARCH_WORD_CASE((first) + 1);                                                               \
	ARCH_WORD_CASE((first) + 2)

static inline __attribute__((always_inline)) __u64
arch_register_word(const struct pt_regs *registers, __u64 index)
{
	__u64 word = 0;

	switch (index) {
		ARCH_WORD_CASES(0);
		ARCH_WORD_CASES(3);
		ARCH_WORD_CASES(6);
		ARCH_WORD_CASES(9);
		ARCH_WORD_CASES(12);
		ARCH_WORD_CASES(15);
		ARCH_WORD_CASES(18);
	}
	return word;
}
