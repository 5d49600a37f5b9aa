/* Checks that a plan's images are the builds that are running. */
#pragma once

#include "kernel/kernel.h"
#include "plan/plan.h"

/* Refuses a module that is not loaded, and any image whose build ID is not the plan's. */
struct error *builds_check(const struct plan *plan, struct kernel *kernel) MUST_CHECK;
/* For one module. One that is not loaded passes if it can be waited for. */
struct error *builds_check_module(struct kernel *kernel, const struct plan_image *image) MUST_CHECK;
