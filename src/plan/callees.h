/* Makes thousands of callees cheap to attach. */
#pragma once

#include "plan/plan.h"

enum {
	FEW_CALLEES = 256 /* more go by multi links alone, where the kernel has those */
};

/*
 * Gives each of the kernel's callees one of a few lists of captures, and so of a few routines. The
 * parameters that are not in a register, and texts after the second, become unavailable.
 */
void plan_unify_callees(struct plan *plan);
