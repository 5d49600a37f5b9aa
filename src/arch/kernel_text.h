/* Where the kernel's code lies, and what a kprobe does to it. */
#pragma once

#include "base/common.h"

/* `_text`, which is also `_stext`, is at a multiple of the alignment in this range. */
#define KERNEL_TEXT_LOWEST UINT64_C(0xffffffff80000000)
#define KERNEL_TEXT_HIGHEST UINT64_C(0xffffffffc0000000)
#define KERNEL_TEXT_ALIGNMENT UINT64_C(0x200000)

/* Kernel addresses start here at the lowest. Their top byte, 0xff, is in no UTF-8 text. */
#define KERNEL_ADDRESS_LOWEST UINT64_C(0xff00000000000000)

enum {
	/* A kprobe sees the instruction pointer this far past its instruction. */
	BREAKPOINT_SIZE = 1,
	/* A kprobe on a function's entry may be moved this far, past a branch-target mark. */
	LANDING_PAD_SIZE = 4,
};
