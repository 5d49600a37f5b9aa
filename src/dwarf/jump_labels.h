/* The instructions that the kernel switches between a no-op and a jump, and where each jumps to. */
#pragma once

#include "dwarf/reader.h"

/* Where the jump label at the address jumps to; 0 if there is no jump label. */
uint64_t jump_label_target(struct debug_info *info, uint64_t address);
