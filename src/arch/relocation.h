/* The ELF relocations that debug and unwind sections hold. */
#pragma once

#include "base/common.h"

struct relocation_kind {
	uint8_t size;     /* the bytes to write; 0 for a relocation that changes nothing */
	bool is_relative; /* to the place that is written */
};

/*
 * Says what a type of relocation writes. False for one that has no place in debug or unwind data.
 */
bool relocation_kind_of(uint32_t type, struct relocation_kind *kind);
