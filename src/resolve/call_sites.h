/* The sites of a trace of calls: its root, the callees, and the lines of a step. */
#pragma once

#include "resolve/finder.h"

/* Makes `*spec` mean what the request's role asks for: a return, or each line with its variables.
 */
struct error *adapt_to_role(struct resolver *resolver, const struct request *request,
			    const struct spec **spec) MUST_CHECK;
/* Adds the functions that a request for callees lists, or if it lists none, all of the kernel's. */
struct error *find_callee_sites(struct finder *finder) MUST_CHECK;
/* Leaves out the functions that --exclude names, and callees that have a site already. */
void drop_unwanted_sites(struct finder *finder);
/* Remembers the sites of a root or of callees, for drop_unwanted_sites(). */
void claim_call_sites(struct finder *finder);
