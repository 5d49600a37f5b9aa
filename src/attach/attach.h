/* Attaches a plan's sites, each by the best attach type that the kernel accepts. */
#pragma once

#include "attach/maps.h"
#include "attach/probes.h"

/* Fails if a site that is not from a glob has no attach type, or if no site has one. */
struct error *attach_check(const struct router *router) MUST_CHECK;
/* Attaches the sites that are waiting, and leaves the others alone. So it can be run again. */
struct error *attach_sites(const struct code_source *source, const struct router *router,
			   const struct maps *maps, struct progress *progress,
			   struct probes *probes) MUST_CHECK;
