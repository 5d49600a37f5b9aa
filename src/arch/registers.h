/* The general registers. Their numbers are DWARF's; plan files hold their names. */
#pragma once

#include "base/vector.h"

#define ARCHITECTURE "x86_64"

/* Where struct task_struct has the base of %fs. */
#define THREAD_POINTER_MEMBER "thread.fsbase"

enum {
	ELF_MACHINE = 62,       /* EM_X86_64 */
	RELOCATION_GOT = 6,     /* R_X86_64_GLOB_DAT */
	RELOCATION_PLT = 7,     /* R_X86_64_JUMP_SLOT */
	RELOCATION_OWN = 8,     /* R_X86_64_RELATIVE */
	RELOCATION_THREAD = 18, /* R_X86_64_TPOFF64 */
	RELOCATION_IFUNC = 37,  /* R_X86_64_IRELATIVE */
	REGISTER_RESULT = 0,
	REGISTER_STACK_POINTER = 7,
	REGISTER_INSTRUCTION_POINTER = 16,
	REGISTER_FLAGS = 49,
	ARGUMENT_REGISTERS = 6,
	WORD_SIZE = 8,
	/* From the stack pointer at a function's entry to its first argument on the stack. */
	STACK_ARGUMENTS_OFFSET = 8,
};

/* The kernel's name for a register, without "%": "di". NULL for one that a probe cannot read. */
const char *register_name(uint64_t number);
/* Takes "di", "rdi", "edi" and so on. `bits` is how many of its low bits the name means. */
bool register_by_name(const char *name, uint32_t *number, uint32_t *bits);
void register_names(struct arena *arena, string_vector *names);
/* The offset in struct pt_regs of a register that has a name. */
uint32_t register_offset(uint64_t number);
/* The register of an integer argument. `index` is below ARGUMENT_REGISTERS. */
uint32_t argument_register(uint64_t index);

#define ARCH_NAME "x86-64"
#define ARCH_TRIPLET "x86_64-linux-gnu" /* in the names of Debian's library folders */

/* A system call's entry is the function SYSCALL_PREFIX "write", which takes a pt_regs pointer. */
#define SYSCALL_PREFIX "__x64_sys_"
