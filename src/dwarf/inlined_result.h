/* What is sure about the result of an inlined copy, which DWARF does not locate. */
#pragma once

#include "dwarf/body.h"

/*
 * For a copy whose code is one call, of the function at `callee`: whether its source is
 * "return callee(...);". That is taken as sure only where both give a pointer to the same struct,
 * since arithmetic on a number could have been folded into the caller's code.
 */
bool copy_forwards_result(const struct copy *copy, uint64_t callee);
