/* What the bytes of an instruction tell without a disassembler. */
#pragma once

#include "base/common.h"

enum {
	MAX_INSTRUCTION_SIZE = 15
};

/* How many legacy and REX prefixes `code` starts with. */
size_t encoding_prefixes(const uint8_t *code, size_t size);
/*
 * The length of the instruction that `code` starts with, if it is of a family in which Capstone 4
 * has gaps or errors; else 0. None of these jumps, calls or returns.
 */
size_t encoding_modern_length(const uint8_t *code, size_t size);
