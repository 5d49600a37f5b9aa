/* What is sure about the result of an inlined copy, which DWARF does not locate. */
#pragma once

#include "dwarf/body.h"

/* The first and the last instruction before which a call's result is in its register. */
struct kept_result {
	uint64_t first, last;
};

/*
 * For a copy whose code is one call, of the function at `callee`: whether its source is
 * "return callee(...);". What it does to the result could have been folded into the caller's code,
 * so both must give a pointer to the same struct, and DWARF must show that a caller's variable of
 * that type has the very pointer that the callee gave.
 */
bool copy_forwards_result(const struct copy *copy, uint64_t callee, struct kept_result kept);
