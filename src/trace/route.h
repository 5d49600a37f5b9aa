/* Which way each site attaches. */
#pragma once

#include "base/error.h"
#include "plan/plan.h"
#include "trace/features.h"
#include "trace/options.h"

/*
 * Fills in `kinds`, one for each site, never with ATTACH_AUTO. Fails, with the reason, if `wanted`
 * is a way that a site not from a glob cannot take. `features` is NULL for a plan that is not for
 * this kernel; what is unknown is taken to work. The tracer falls back further if the kernel says
 * no.
 */
struct error *route_sites(const struct plan *plan, enum attach_kind wanted,
			  struct features *features, enum attach_kind *kinds) MUST_CHECK;
