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

struct router {
	const struct plan *plan;
	enum attach_kind wanted;
	struct features *features;
	bool is_strict; /* what is denied is not taken to work */
	bool has_few_functions;
};

void router_init(struct router *router, const struct plan *plan, enum attach_kind wanted,
		 struct features *features, bool is_strict);
/* The best way for a site that is not among the bits (1 << kind) of `tried`; else ATTACH_AUTO. */
enum attach_kind router_next(const struct router *router, const struct plan_site *site,
			     unsigned tried);
/* Why a site has no way at all, as a clause and as an error. */
const char *router_obstacle(const struct router *router, const struct plan_site *site);
struct error *router_refusal(const struct router *router, const struct plan_site *site) MUST_CHECK;
