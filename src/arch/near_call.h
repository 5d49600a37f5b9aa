/* Finds calls in code that is not decoded, since its instructions' bounds are not known. */
#pragma once

#include "base/common.h"

enum {
	NEAR_CALL_SIZE = 5
};

/* Whether any bytes of the code at `address` read as a call or a jump to `callee`. */
static inline bool code_may_call(const uint8_t *code, size_t size, uint64_t address,
				 uint64_t callee)
{
	const uint8_t call = 0xe8, jump = 0xe9;
	int32_t distance;

	for (size_t at = 0; at + NEAR_CALL_SIZE <= size; at++) {
		memcpy(&distance, code + at + 1, sizeof(distance));
		if ((code[at] == call || code[at] == jump) &&
		    address + at + NEAR_CALL_SIZE + (uint64_t)distance == callee)
			return true;
	}
	return false;
}
