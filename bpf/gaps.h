/*
 * Room for instructions that src/trace/specialise.c writes before the program is loaded. They find
 * the context in r6 and their memory in r7, and leave in r0 whether they have filtered the hit out.
 */
#pragma once

#include "maps.h"

#define GAP(mark, size, context, memory)                                                           \
	({                                                                                         \
		register void *r6_ asm("r6") = (context);                                          \
		register void *r7_ asm("r7") = (memory);                                           \
		register __u64 r0_ asm("r0");                                                      \
                                                                                                   \
		asm volatile(".rept %3\n"                                                          \
			     "r0 = %4\n"                                                           \
			     ".endr"                                                               \
			     : "=r"(r0_)                                                           \
			     : "r"(r6_), "r"(r7_), "i"(size), "i"(mark)                            \
			     : "r1", "r2", "r3", "r4", "r5", "memory");                            \
		r0_;                                                                               \
	})

INLINE bool screen_rejects(void *context)
{
	struct screen screen;

	return settings.has_screen && GAP(ABI_SCREEN_MARK, ABI_SCREEN_SIZE, context, &screen);
}

INLINE bool lead_rejects(void *context, struct scratch *scratch)
{
	return settings.has_lead && GAP(ABI_LEAD_MARK, ABI_LEAD_SIZE, context, scratch);
}
