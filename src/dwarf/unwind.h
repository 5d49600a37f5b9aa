/* Facts from a program's .eh_frame, which even a stripped program keeps. */
#pragma once

#include "arch/instruction.h"
#include "elf/binary.h"

/*
 * Whether the word at the stack pointer is the return address when the instruction at `address` is
 * about to run. Where the table does not cover the address, the answer is `assumed`.
 */
bool unwind_return_address_on_top(struct binary *binary, uint64_t address, bool assumed);
/* The nearest instruction at or before `address` that the table knows of, or 0. */
uint64_t unwind_instruction_before(struct binary *binary, uint64_t address);

/* The code that one FDE covers. */
struct unwind_range {
	uint64_t start, end;
	uint64_t handlers;   /* the table of where exceptions land in it (its LSDA), or 0 */
	uint64_t next_start; /* of the FDE after it in the section, or 0 */
};

/* For many questions about one program. Zeroed, it covers nothing. */
struct unwind_table {
	struct binary *binary;
	struct Dwarf_CFI_s *rules;
	VECTOR(struct unwind_range) ranges; /* by address */
};

enum frame_state {
	FRAME_UNKNOWN,
	FRAME_GONE, /* the return address is on top of the stack */
	FRAME_LIVE,
};

void unwind_table_init(struct unwind_table *table, struct arena *arena, struct binary *binary);
void unwind_table_deinit(struct unwind_table *table);
/* The range that holds the address, or NULL. */
const struct unwind_range *unwind_range_at(const struct unwind_table *table, uint64_t address);
/*
 * LLVM 14's rules for arm64 hold only at calls: not in a prologue or an epilogue, nor on a path
 * that makes no frame. This reads the frame from the function's code instead, if that tells.
 */
bool unwind_frame_by_code(struct binary *binary, const struct unwind_range *function,
			  uint64_t address, struct code_frame *out);
/* The state of the stack when the instruction at `address` is about to run. */
enum frame_state unwind_frame_state(const struct unwind_table *table, uint64_t address);
/* Appends the instructions at which an exception can land in the range. */
void unwind_landing_pads(struct binary *binary, const struct unwind_range *range,
			 struct arena *arena, u64_vector *pads);
/*
 * Whether the first instructions make a frame of that size. With -Oz, LLVM's table may have the
 * frame from the start, as it has for a part of a function.
 */
bool unwind_makes_own_frame(struct binary *binary, const struct unwind_range *range, int64_t size);
