#pragma once

#include "../common.h"

/* Its start, which is all that the user ABI has of it. */
struct pt_regs {
	__u64 regs[31], sp, pc, pstate;
};
