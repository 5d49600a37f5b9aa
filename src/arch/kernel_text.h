/* Where the kernel's code lies, and what a kprobe does to it. */
#pragma once

#include "base/common.h"

/* `_text`, which is also `_stext`, is at a multiple of the alignment in this range. */
#define KERNEL_TEXT_LOWEST UINT64_C(0xffffffff80000000)
#define KERNEL_TEXT_HIGHEST UINT64_C(0xffffffffc0000000)
#define KERNEL_TEXT_ALIGNMENT UINT64_C(0x200000)

enum {
	/* A kprobe sees the instruction pointer this far past its instruction. */
	BREAKPOINT_SIZE = 1,
	/* A kprobe on a function's entry may be moved this far, past a branch-target mark. */
	LANDING_PAD_SIZE = 4,
};
