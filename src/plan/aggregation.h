/* Turns a plan whose sites emit events into one whose sites count them by key. */
#pragma once

#include "base/error.h"
#include "plan/plan.h"

/* --count-by, --sum, --stats and --hist, with the names as the user typed them. */
struct aggregation_request {
	const string_vector *count_by;
	string_vector measures[MEASURE_KINDS];
	bool by_stack, by_user_stack; /* as keys after those of `count_by` */
};

/* Sets the plan's aggregation and stacks, and the action of each site. */
struct error *plan_aggregate(struct plan *plan, const struct aggregation_request *request)
	MUST_CHECK;
/* Sets the action of a site that joins the plan later. */
void plan_aggregate_site(struct plan *plan, struct plan_site *site);
/* The name under which a key is shown: its text, but for a "$" at the start. */
const char *key_name(const char *name);
/* Whether it is a key that needs no value: comm, pid, caller, site or a stack. */
bool key_is_built_in(const char *name);
