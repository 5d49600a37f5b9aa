/* The instructions that the kernel switches between a no-op and a jump, and where each jumps to. */
#pragma once

#include "dwarf/reader.h"

/* 0 if no jump label is at the address. */
uint64_t jump_label_target(struct debug_info *info, uint64_t address);
