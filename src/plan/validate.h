/* The rules of plan.h and expr.h, checked. A plan that passes can be run and shown unexamined. */
#pragma once

#include "base/error.h"
#include "plan/plan.h"

/* Also demands a build ID of every image, as a plan that is stored needs. */
struct error *plan_validate(const struct plan *plan) MUST_CHECK;
