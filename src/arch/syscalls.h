/*
 * System calls. Each has an entry function for 64-bit programs, and others for the compat ABIs:
 * ia32, x32 or AArch32. An entry takes a pointer to the task's saved registers, which hold the
 * arguments.
 */
#pragma once

#include "arch/registers.h"

enum syscall_abi {
	SYSCALL_NATIVE,
	SYSCALL_32_BIT,
	SYSCALL_X32, /* 64-bit registers, with 32-bit pointers and longs in memory */
};

/* How an entry is given one argument of the 64-bit call. */
enum passing_kind {
	PASSED_NOT,
	PASSED_ZERO, /* the entry implies 0 */
	PASSED_WORD,
	PASSED_SIGNED, /* a 32-bit long */
	PASSED_HALVES, /* the low half in `word`, the high half in `high_word` */
	PASSED_PAGES,  /* an offset in pages */
	PASSED_ID16,   /* a user or group ID of 16 bits, in which 0xffff stands for -1 */
};

struct passing {
	enum passing_kind kind;
	uint32_t word, high_word; /* from 0 */
};

enum {
	SYSCALL_ARGUMENTS = 6, /* at most */
	SYSCALL_PAGE_SHIFT = 12,
};

/* One of the functions through which programs make a system call. */
struct syscall_entry {
	const char *symbol;
	enum syscall_abi abi;
	const char *arguments; /* for syscall_passing(); NULL if they are the entry's own */
	/*
	 * The call whose parameters, in order, have the types that this entry's pointers really
	 * point to: "compat_sys_sendmsg". NULL if the entry's own parameters have them.
	 */
	const char *typed_as;
	uint32_t block; /* from 1, the register that points to the words; 0 if they are registers */
	uint32_t selector; /* in an entry that serves several calls, the first argument; else 0 */
	bool has_other_result; /* it returns 0, and stores what the 64-bit call returns */
};

typedef VECTOR(struct syscall_entry) syscall_entry_vector;

/* The bits of the first argument that a `selector` is compared with; ipc() has a version above. */
enum {
	SYSCALL_SELECTOR_BITS = 16
};

struct syscall_table {
	const char *prefix;        /* a call's 64-bit entry is the function `prefix` "write" */
	const char *renamed[3][2]; /* for syscall_entry_name(); ends with NULL */
	/* The old calls that have an entry, though no 64-bit program can make them; with spaces. */
	const char *only_compat;
	/* The call of an entry's symbol, as "sys_read" or "compat_sys_ioctl"; else NULL. */
	const char *(*of_symbol)(const char *symbol, enum syscall_abi *abi);
	/*
	 * Appends the compat entries of the call whose 64-bit entry is `prefix` `name`, of which a
	 * kernel may lack any. Gives true if the list is complete; else the call also has the entry
	 * of its own name, which is the first of the plain entries that the kernel has.
	 */
	bool (*listed_entries)(struct arena *arena, const char *name, syscall_entry_vector *found);
	void (*plain_entries)(struct arena *arena, const char *name, syscall_entry_vector *found);
	/* The offset in struct pt_regs of argument word `word`, below SYSCALL_ARGUMENTS. */
	uint32_t (*word_offset)(enum syscall_abi abi, uint64_t word);
	/* Whether an offset in struct pt_regs is an argument's, or a register's after them. */
	bool (*is_saved_offset)(uint64_t offset);
};

/* What follows the prefix for the call that programs know as `name`; mostly `name` itself. */
const char *syscall_entry_name(const char *name);
/* Whether the call takes no arguments, and so has one function for the entries of all ABIs. */
bool syscall_takes_nothing(const char *name);
/* How the entry is given argument `index` of the 64-bit call, which is below SYSCALL_ARGUMENTS. */
struct passing syscall_passing(const struct syscall_entry *entry, uint64_t index);
