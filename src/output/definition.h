/* -D: a plan as lines for kprobe_events and uprobe_events. */
#pragma once

#include "base/error.h"
#include "plan/plan.h"

/* Appends a line for each site, or refuses the first thing that such a line cannot say. */
struct error *definition_print(const struct plan *plan, struct text *out) MUST_CHECK;
