/* Facts from a program's .eh_frame, which even a stripped program keeps. */
#pragma once

#include "elf/binary.h"

/*
 * Whether the word at the stack pointer is the return address when the instruction at `address` is
 * about to run. Where the table does not cover the address, the answer is `assumed`.
 */
bool unwind_return_address_on_top(struct binary *binary, uint64_t address, bool assumed);
/* The nearest instruction at or before `address` that the table knows of, or 0. */
uint64_t unwind_instruction_before(struct binary *binary, uint64_t address);
