/*
 * The fields and classes of A64 instructions. Capstone 4 knows neither pointer authentication nor
 * the atomics of Armv8.1, which kernels are full of; and words of one size need no disassembler.
 */
#pragma once

#include "arch/aarch64/aarch64.h"

enum {
	A64_ZERO = 31, /* in a register's field, where that does not mean the stack pointer */
	A64_NOP = 0xd503201f,
};

enum a64_class {
	A64_INVALID,
	A64_UNDEFINED, /* udf */
	A64_OTHER,
	A64_HINT,
	A64_TRAP, /* brk, hlt */
	A64_SYSTEM_CALL,
	A64_JUMP,
	A64_CALL,
	A64_JUMP_IF,
	A64_JUMP_IF_ZERO,
	A64_JUMP_IF_BIT,
	A64_JUMP_REGISTER,
	A64_CALL_REGISTER,
	A64_RETURN,
	A64_LEAVE_EXCEPTION,
	A64_ADDRESS, /* adr */
	A64_PAGE,    /* adrp */
	A64_LITERAL, /* a load from near the instruction */
	A64_ADD_NUMBER,
	A64_ADD_SHIFTED,
	A64_ADD_EXTENDED,
	A64_LOGIC_NUMBER,
	A64_LOGIC_SHIFTED,
	A64_MOVE_WIDE,
	A64_BITFIELD,
	A64_SELECT,
	A64_EXCLUSIVE, /* ldxr, stxr and their kin */
	A64_MEMORY,    /* any other load or store */
};

/* A load or a store at a register plus a constant. */
struct a64_access {
	int32_t offset;
	int32_t change; /* what is then added to the base */
	uint8_t base, count, registers[2];
	uint8_t size;        /* in memory, for each register */
	uint8_t loaded_size; /* of the register; 0 for a store */
	bool is_signed, is_vector;
};

/* The addresses that adr and adrp have put in registers, going through the code in order. */
struct a64_addresses {
	uint64_t in_register[32]; /* or 0 */
};

/* The instruction that `code` starts with; one of the class A64_INVALID if it is cut short. */
static inline uint32_t a64_word(const uint8_t *code, size_t size)
{
	uint32_t word = UINT32_MAX;

	if (size >= sizeof(word))
		memcpy(&word, code, sizeof(word));
	return word;
}

static inline uint32_t a64_field(uint32_t word, unsigned first, unsigned count)
{
	return word >> first & ((1U << count) - 1);
}

static inline int64_t a64_signed_field(uint32_t word, unsigned first, unsigned count)
{
	return (int32_t)(word << (32 - first - count)) >> (32 - count);
}

/* The fields that the manual calls Rd or Rt, Rn, and Rm or Rs. */
static inline uint8_t a64_rd(uint32_t word)
{
	return (uint8_t)a64_field(word, 0, 5);
}

static inline uint8_t a64_rn(uint32_t word)
{
	return (uint8_t)a64_field(word, 5, 5);
}

static inline uint8_t a64_rm(uint32_t word)
{
	return (uint8_t)a64_field(word, 16, 5);
}

/* The bytes of the registers that arithmetic works on. */
static inline uint8_t a64_width(uint32_t word)
{
	return word >> 31 ? 8 : 4;
}

/* Whether it is "mov Rd, Rm". */
static inline bool a64_is_move(uint32_t word)
{
	return (word & 0x7fe0ffe0) == 0x2a0003e0;
}

/* Whether it is a load or a store at a sum of registers. */
static inline bool a64_is_access_at_sum(uint32_t word)
{
	return (word & 0x3b200c00) == 0x38200800;
}

enum a64_class a64_classify(uint32_t word);
/* Where a direct jump or call leads, or what adr, adrp or a literal load refers to; else 0. */
uint64_t a64_target(uint32_t word, uint64_t address);
/* What an A64_ADD_NUMBER adds; negative for a subtraction. */
int64_t a64_addend(uint32_t word);
/* The operand of an A64_LOGIC_NUMBER, and what movz or movn gives. */
uint64_t a64_bitmask(uint32_t word);
uint64_t a64_wide_number(uint32_t word);
bool a64_find_access(uint32_t word, struct a64_access *access);
/* A bit for each general register that it may change, with the stack pointer as A64_SP. */
uint32_t a64_written(uint32_t word);
bool a64_may_set_flags(uint32_t word);
/* Whether the code starts with the pointer that ftrace keeps before a function of the kernel. */
bool a64_is_ftrace_literal(const uint8_t *code, size_t size, uint64_t address);
/* Takes the next instruction. Gives the fixed address that it computes or accesses, or 0. */
uint64_t a64_follow_address(struct a64_addresses *addresses, uint32_t word, uint64_t address);
/* The GOT's word that a stub of the PLT reads, if the `size` bytes before `jump` end as one. */
uint64_t a64_stub_slot(const uint8_t *jump, size_t size, uint64_t address);
