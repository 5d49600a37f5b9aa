/* One value of a plan in the fetch syntax of kprobe_events and uprobe_events. */
#pragma once

#include "base/error.h"
#include "plan/plan.h"

/* Appends "+8(%di)" to `fetch` and "u32" to `type`, or says why that syntax has no such value. */
struct error *kernel_fetch_print(const struct plan *plan, const struct plan_site *site,
				 const struct plan_format *format, struct text *fetch,
				 struct text *type) MUST_CHECK;
