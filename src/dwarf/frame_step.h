/* Goes from a frame's registers to its caller's, by a program's unwind tables. */
#pragma once

#include "base/table.h"
#include "dwarf/unwind.h"

enum {
	FRAME_REGISTERS = 33 /* the general ones and the instruction pointer, by DWARF number */
};

struct frame_registers {
	uint64_t values[FRAME_REGISTERS];
	bool is_interrupted; /* its address is of the next instruction to run, and no return address
			      */
	bool lacks_stack_pointer; /* it was reached by a frame pointer, which did not tell that */
};

/* A copy of the memory from `address` on. */
struct stack_memory {
	const uint8_t *bytes;
	uint64_t address, size;
};

/* Set `binary`, `symbols` and `is_vdso`, and zero the rest. */
struct frame_rules {
	struct binary *binary;
	struct symbol_table *symbols;
	bool is_vdso, is_open;
	struct frame_tables *tables[2]; /* the file's and its debug file's; either may be NULL */
	struct unwind_table ranges;     /* only where the code has to be read too */
	struct arena ranges_arena, arena;
	struct table cache; /* the rule at each address that was asked about */
};

enum step_result {
	STEP_TAKEN,
	STEP_OUTERMOST, /* the frame has no caller */
	STEP_NO_RULE,
	STEP_PAST_COPY,
};

enum frame_form {
	FORM_UNKNOWN,
	FORM_CHAINED,   /* the frame pointer leads to the caller's, and to the return address */
	FORM_FRAMELESS, /* the return address is where the call left it, and the frame pointer is
			   the caller's */
	FORM_OUTERMOST,
	FORM_OTHER,
};

void frame_rules_deinit(struct frame_rules *rules);
bool stack_memory_read(const struct stack_memory *memory, uint64_t address, uint64_t *word);
/* Both take the address in the file of an instruction of the frame. */
enum frame_form frame_form_at(struct frame_rules *rules, uint64_t address);
enum step_result frame_step(struct frame_rules *rules, uint64_t address,
			    const struct stack_memory *memory, struct frame_registers *registers);
