/* Which attach type each site gets. What a type has against a site is decided once, here. */
#pragma once

#include "attach/types.h"
#include "base/table.h"

/* A set of attach types. */
typedef unsigned type_set;

struct route {
	const char *obstacles[ATTACH_TYPES]; /* in the site itself, by the table's order */
	type_set lossy;
	size_t return_count;                             /* as in a struct candidate */
	const struct attach_type *const *cheapest_first; /* up to a NULL */
};

/* Set the first four members, then call router_init(). */
struct router {
	struct plan *plan; /* whose kernel returns get breakpoints, if they are to go by those */
	enum attach_method wanted;
	struct features *features; /* NULL for a plan that is not for the running kernel */
	bool is_strict;            /* what is denied is not taken to work */

	struct traits traits;
	struct arena arena;
	struct route *routes; /* one for each site */
	bool has_few_functions;
};

void router_init(struct router *router, struct kernel_addresses *addresses);
/* For those that the plan has gained, from `first` on. */
void router_add_user_sites(struct router *router, size_t first);
void router_deinit(struct router *router);
type_set type_set_of(const struct attach_type *type);
/* The best type that was not `tried`, or NULL. One that loses no call comes before a cheaper one.
 */
const struct attach_type *router_next(const struct router *router, const struct plan_site *site,
				      type_set tried);
/* Why a site has no type at all, as a clause and as an error. */
const char *router_obstacle(const struct router *router, const struct plan_site *site);
struct error *router_refusal(const struct router *router, const struct plan_site *site) MUST_CHECK;

/*
 * For a dry run: fills in `methods`, one for each site, never with ATTACH_AUTO. Fails, with the
 * reason, if a site that is not from a glob cannot take `wanted`. `kernel` is NULL for a plan that
 * is not for the running one; what is unknown is taken to work.
 */
struct error *route_sites(struct plan *plan, enum attach_method wanted, struct kernel *kernel,
			  enum attach_method *methods) MUST_CHECK;
