/* The tables of the entries that 32-bit programs make system calls through. */
#pragma once

#include "arch/syscalls.h"

/*
 * `arguments` has a word for each argument of the 64-bit call, in which N and M count the entry's
 * own from 1:  N as it is   Ns signed   N:M the low and the high half   Np in pages
 *              Ni a 16-bit ID   0 zero   - not passed
 */
struct compat_row {
	const char *call;
	struct syscall_entry entry; /* its `symbol` has no prefix */
};

/* clang-format off */
#define AS(call, name, ...) {call, {.symbol = (name), __VA_ARGS__}}
#define PLAIN(call, name) AS(call, name, .arguments = NULL)
#define MOVED(call, name, words) AS(call, name, .arguments = (words))
/* clang-format on */

/* Appends the entry with the prefix before its symbol. */
void compat_add_entry(struct arena *arena, struct syscall_entry entry, enum syscall_abi abi,
		      const char *prefix, syscall_entry_vector *found);
