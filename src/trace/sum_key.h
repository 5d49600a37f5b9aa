/* What of a site goes into the key of a sum. */
#pragma once

#include "plan/hit.h"
#include "plan/plan.h"

/* Says for each of the site's captures whether the key needs it. With no `request`, all are kept.
 */
void sum_key_captures(const struct plan_site *site, const struct sum_request *request,
		      bool *is_kept);
/* The number that the histogram's value shows; unavailable if the site has no such number. */
const struct expr *sum_histogram_value(struct arena *arena, const struct plan_site *site,
				       const struct sum_request *request, bool *is_signed);
/* Whether a key holds an address in a program, which means something only with its process. */
bool sum_key_needs_process(const struct plan *plan, const struct sum_request *request);
