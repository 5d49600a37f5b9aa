/* One file's .eh_frame and .debug_frame, as libdwfl reads and runs them. */
#pragma once

#include <elfutils/libdwfl.h>

#include "dwarf/frame_registers.h"
#include "elf/binary.h"

/* NULL if libdwfl cannot read the file. */
struct frame_tables *frame_tables_open(struct binary *file);
void frame_tables_close(struct frame_tables *tables);
/* The row for an address in the file, which the caller frees; NULL if no table has one. */
Dwarf_Frame *frame_tables_row(struct frame_tables *tables, uint64_t address);
/*
 * Replaces the registers with the caller's. The address must have a row, since libdwfl would
 * otherwise guess by the frame pointer. After a failure the registers are as they were.
 */
enum step_result frame_tables_step(struct frame_tables *tables, uint64_t address,
				   const struct stack_memory *memory,
				   struct frame_registers *registers);
