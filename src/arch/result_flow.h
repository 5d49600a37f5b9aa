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
	RETURNS_UNKNOWN = 1 << 5,   /* the path could not be followed */
	RETURNS_UNRELATED = 1 << 6, /* with RETURNS_OTHER: a number that the path has not made */
	RETURNS_LATER = 1 << 7,     /* the wanted result, made from the later call's */
	HANDS_IT_TO_LATER = 1 << 8, /* the later call has the first one's result as an argument */
	RETURNS_HANDED = 1 << 9,    /* with RETURNS_STORED: what a call makes of the result */
};

/* Starts at `address`, with `given` as the result. Results compare as ints. Gives enum result_flow
 * bits. */
unsigned result_flow(const machine_code *steps, uint64_t address, int64_t given, int64_t wanted);
/* The same, for the paths on which the call that returns to `later` gives that result again. */
unsigned result_flow_past(const machine_code *steps, uint64_t address, uint64_t later,
			  int64_t given, int64_t wanted);
/*
 * Whether the function can return a number that it has negated, or that a callee has left in a
 * variable of its stack: the ways in which an error comes in without being any call's result.
 */
bool returns_fetched_number(const machine_code *steps, uint64_t entry);
