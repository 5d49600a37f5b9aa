/*
 * Loops of many steps, which the verifier checks once and not once for each step.
 *
 * A kernel without bpf_loop gets two nested loops over a SEPARATE function. That can take no
 * pointer, so it makes the step's state anew from a number, the seed. Each such loop takes two of
 * the eight frames that the verifier allows.
 */
#pragma once

#include "maps.h"

/* A step has a copy of its own for bpf_loop, and takes no frame without it. */
#define STEP static __attribute__((always_inline))

/* Calls `step(index, state)` up to `count` times, until it gives 1. Gives the number of calls. */
#define LOOP(count, step, state, seed)                                                             \
	(LACKS(LOOP) ? step##_by_runs(count, seed) : bpf_loop(count, step, state, 0))

/* Ends with the first result of `call` that is not 0, which is one more than the calls made. */
#define REPEAT(times, call)                                                                        \
	_Pragma("nounroll") for (__u32 turn = 0; turn < (times); turn++)                           \
	{                                                                                          \
		const int end = call;                                                              \
                                                                                                   \
		if (end)                                                                           \
			return end;                                                                \
	}

/* Lets LOOP take up to `width` squared steps. `step##_seeded(index, seed)` must make one. */
#define DEFINE_LOOP(step, width)                                                                   \
	SEPARATE int step##_once(__u32 index, __u32 count, __u64 seed)                             \
	{                                                                                          \
		if (index >= count)                                                                \
			return (int)count + 1;                                                     \
		return step##_seeded(index, seed) ? (int)index + 2 : 0;                            \
	}                                                                                          \
                                                                                                   \
	SEPARATE int step##_run(__u32 first, __u32 count, __u64 seed)                              \
	{                                                                                          \
		REPEAT(width, step##_once(first + turn, count, seed))                              \
		return 0;                                                                          \
	}                                                                                          \
                                                                                                   \
	INLINE int step##_runs(__u32 count, __u64 seed)                                            \
	{                                                                                          \
		REPEAT(width, step##_run((width)*turn, count, seed))                               \
		return (width) * (width) + 1;                                                      \
	}                                                                                          \
                                                                                                   \
	INLINE long step##_by_runs(__u32 count, __u64 seed)                                        \
	{                                                                                          \
		return step##_runs(count, seed) - 1;                                               \
	}

/* For a step whose state is one number of that type. The number is the seed. */
#define DEFINE_NUMBER_LOOP(step, width, type)                                                      \
	INLINE long step##_seeded(__u32 index, __u64 seed)                                         \
	{                                                                                          \
		const type number = seed;                                                          \
                                                                                                   \
		return step(index, &number);                                                       \
	}                                                                                          \
	DEFINE_LOOP(step, width)

/* For a step whose state is a pointer to the scratch memory. The slot is the seed. */
#define DEFINE_SCRATCH_LOOP(step, width)                                                           \
	INLINE long step##_seeded(__u32 index, __u64 slot)                                         \
	{                                                                                          \
		struct scratch *scratch = array_at(&slots, slot);                                  \
                                                                                                   \
		return !scratch || step(index, &scratch);                                          \
	}                                                                                          \
	DEFINE_LOOP(step, width)

#define SCRATCH_LOOP(count, step, scratch)                                                         \
	({                                                                                         \
		struct scratch *shared_scratch = (scratch);                                        \
                                                                                                   \
		LOOP(count, step, &shared_scratch, (scratch)->slot);                               \
	})
