#include "arch/registers.h"

#include <asm/ptrace.h>

struct register_info {
	const char *name;      /* the kernel's */
	const char *widths[4]; /* the assembler's, for 64, 32, 16 and 8 bits */
	uint32_t offset;
};

#define SAVED_AT(member) offsetof(struct pt_regs, member)
#define NUMBERED(name)                                                                             \
	{                                                                                          \
#name, {#name, #name "d", #name "w", #name "b" }, SAVED_AT(name)                   \
	}

/* By DWARF number. The kernel's "ax" is the whole register, so those have no name for 16 bits. */
static const struct register_info registers[] = {
	{"ax", {"rax", "eax", NULL, "al"}, SAVED_AT(rax)},
	{"dx", {"rdx", "edx", NULL, "dl"}, SAVED_AT(rdx)},
	{"cx", {"rcx", "ecx", NULL, "cl"}, SAVED_AT(rcx)},
	{"bx", {"rbx", "ebx", NULL, "bl"}, SAVED_AT(rbx)},
	{"si", {"rsi", "esi", NULL, "sil"}, SAVED_AT(rsi)},
	{"di", {"rdi", "edi", NULL, "dil"}, SAVED_AT(rdi)},
	{"bp", {"rbp", "ebp", NULL, "bpl"}, SAVED_AT(rbp)},
	{"sp", {"rsp", "esp", NULL, "spl"}, SAVED_AT(rsp)},
	NUMBERED(r8),
	NUMBERED(r9),
	NUMBERED(r10),
	NUMBERED(r11),
	NUMBERED(r12),
	NUMBERED(r13),
	NUMBERED(r14),
	NUMBERED(r15),
	{"ip", {"rip", "eip"}, SAVED_AT(rip)},
	[REGISTER_FLAGS] = {"flags", {"rflags", "eflags"}, SAVED_AT(eflags)},
	[51] = {"cs", {NULL}, SAVED_AT(cs)},
	[52] = {"ss", {NULL}, SAVED_AT(ss)},
	/* DWARF has no number for the register below, and leaves 56 unused. */
	[56] = {"orig_ax", {"orig_rax"}, SAVED_AT(orig_rax)},
};

const char *register_name(uint64_t number)
{
	return number < ARRAY_SIZE(registers) ? registers[number].name : NULL;
}

/* How many bits of the register `name` means; 0 if it is not one of its names. */
static uint32_t bits_named(const struct register_info *info, const char *name)
{
	if (info->name && equals(info->name, name))
		return 64;
	for (size_t i = 0; i < ARRAY_SIZE(info->widths); i++) {
		if (info->widths[i] && equals(info->widths[i], name))
			return 64 >> i;
	}
	return 0;
}

bool register_by_name(const char *name, uint32_t *number, uint32_t *bits)
{
	for (uint32_t i = 0; i < ARRAY_SIZE(registers); i++) {
		uint32_t named = bits_named(&registers[i], name);

		if (named) {
			*number = i;
			*bits = named;
			return true;
		}
	}
	return false;
}

void register_names(struct arena *arena, string_vector *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		if (registers[i].name)
			vector_push(arena, names, registers[i].name);
	}
}

uint32_t register_offset(uint64_t number)
{
	return registers[number].offset;
}

uint32_t argument_register(uint64_t index)
{
	static const uint8_t numbers[ARGUMENT_REGISTERS] = {5, 4, 1, 2, 8, 9};

	return numbers[index];
}
