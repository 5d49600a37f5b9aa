/* Room for instructions that src/trace/specialise.c writes as the program is loaded. */
#pragma once

#include "maps.h"

#define GAP ".rept %[size]\nr0 = %[mark]\n.endr"

/*
 * The screen has the stack to itself. It ends the program if it rejects the hit, and else leaves
 * the context in r1, where it found it.
 */
INLINE void *pass_screen(void *context)
{
	register void *r1 asm("r1") = context;

	asm volatile(GAP
		     : "+r"(r1)
		     : [size] "i"(ABI_SCREEN_SIZE), [mark] "i"(ABI_SCREEN_MARK)
		     : "r0", "r2", "r3", "r4", "r5", "r6", "memory");
	return r1;
}

INLINE bool lead_rejects(void *context, struct scratch *scratch)
{
	register void *r6 asm("r6") = context;
	register void *r7 asm("r7") = scratch;
	register __u64 r0 asm("r0");

	asm volatile(GAP
		     : "=r"(r0)
		     : "r"(r6), "r"(r7), [size] "i"(ABI_LEAD_SIZE), [mark] "i"(ABI_LEAD_MARK)
		     : "r1", "r2", "r3", "r4", "r5", "memory");
	return r0;
}
