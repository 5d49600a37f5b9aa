/* Attaches a plan's sites, each by the best way that the kernel accepts. */
#pragma once

#include "trace/maps.h"
#include "trace/probes.h"
#include "trace/route.h"

/* Fails if a site that is not from a glob has no way to attach, or if no site has one. */
struct error *attach_check(const struct router *router) MUST_CHECK;
struct error *attach_sites(const struct job_source *source, const struct router *router,
			   const struct maps *maps, struct progress *progress,
			   struct probes *probes) MUST_CHECK;
