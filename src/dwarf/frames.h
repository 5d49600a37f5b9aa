/* Call frame information: where a function's frame is at each of its instructions. */
#pragma once

#include "dwarf/reader.h"

struct stack_slot {
	uint64_t base; /* a register */
	int64_t offset;
	bool is_indirect; /* it holds the object's address */
};

/* False unless the address is a register plus a number, or is loaded from such a place. */
bool slot_of(const struct expr *address, struct stack_slot *slot);
/* The canonical frame address, which is the stack pointer before the call; NULL if not known. */
const struct expr *frame_address_at(struct debug_info *info, uint64_t address);
void frames_deinit(struct debug_info *info);
