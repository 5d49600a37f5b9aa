/* Goes from a frame's registers to its caller's, by a program's unwind tables. */
#pragma once

#include "base/table.h"
#include "dwarf/frame_registers.h"
#include "dwarf/unwind.h"

/* Set `binary`, `symbols` and `is_vdso`, and zero the rest. */
struct frame_rules {
	struct binary *binary;
	struct symbol_table *symbols;
	bool is_vdso, is_open, has_outlined_prologues;
	struct frame_tables *tables[2]; /* the file's and its debug file's; either may be NULL */
	struct unwind_table ranges;     /* only where the code has to be read too */
	struct arena ranges_arena, arena;
	struct table cache; /* the rule at each address that was asked about */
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
/* Both take the address in the file of an instruction of the frame. */
enum frame_form frame_form_at(struct frame_rules *rules, uint64_t address);
enum step_result frame_step(struct frame_rules *rules, uint64_t address,
			    const struct stack_memory *memory, struct frame_registers *registers);
