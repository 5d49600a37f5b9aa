/* What a function can return once a call in it has given a certain result, from its code alone. */
#pragma once

#include "arch/machine.h"

/* The ways in which the paths from the call end. */
enum result_flow {
	RETURNS_IT = 1 << 0,   /* the wanted result, made from the call's */
	RETURNS_SAME = 1 << 1, /* the wanted result, as a constant */
	RETURNS_OTHER_ERROR = 1 << 2,
	RETURNS_OTHER = 1 << 3, /* a success, or what has nothing to do with the call's result */
	RETURNS_STORED =
		1 << 4, /* an unknown number, after it has stored or passed on the result */
	RETURNS_UNKNOWN = 1 << 5, /* the path could not be followed */
};

/* Starts at `address`, with `given` as the result. Results compare as ints. Gives enum result_flow
 * bits. */
unsigned result_flow(const machine_code *steps, uint64_t address, int64_t given, int64_t wanted);
