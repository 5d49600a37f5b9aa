/* Call frame information: where a function's frame is at each of its instructions. */
#pragma once

#include "dwarf/reader.h"

/* The canonical frame address, which is the stack pointer before the call; NULL if not known. */
const struct expr *frame_address_at(struct debug_info *info, uint64_t address);
void frames_deinit(struct debug_info *info);
