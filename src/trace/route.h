/* Which attach type each site gets. */
#pragma once

#include "base/error.h"
#include "plan/plan.h"
#include "trace/features.h"
#include "trace/options.h"
#include "trace/traits.h"

/*
 * Fills in `kinds`, one for each site, never with ATTACH_AUTO. Fails, with the reason, if `wanted`
 * is a way that a site not from a glob cannot take. `kernel` is NULL for a plan that is not for
 * the running one; what is unknown is taken to work. The tracer falls back further if the kernel
 * says no.
 */
struct error *route_sites(const struct plan *plan, enum attach_kind wanted, struct kernel *kernel,
			  enum attach_kind *kinds) MUST_CHECK;

struct router {
	const struct plan *plan;
	enum attach_kind wanted;
	struct features *features;
	bool is_strict; /* what is denied is not taken to work */
	struct traits traits;
	struct arena arena;
	struct table
		return_registers; /* for a function's name, the set that is read at its return */
	bool has_few_functions, has_few_in_modules;
	bool has_ample_slots; /* for the returns, if they share a kprobe_multi link */
};

void router_init(struct router *router, const struct plan *plan, enum attach_kind wanted,
		 struct features *features, struct images *images, bool is_strict);
void router_deinit(struct router *router);
/*
 * The best way for a site that is not among the bits (1 << kind) of `tried`; else ATTACH_AUTO. A
 * way that loses no call comes before a cheaper one.
 */
enum attach_kind router_next(const struct router *router, const struct plan_site *site,
			     unsigned tried);
/* Why a site has no way at all, as a clause and as an error. */
const char *router_obstacle(const struct router *router, const struct plan_site *site);
struct error *router_refusal(const struct router *router, const struct plan_site *site) MUST_CHECK;
