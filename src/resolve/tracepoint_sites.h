/* The sites of tracepoints. Each is known by its function __traceiter_NAME. */
#pragma once

#include "resolve/finder.h"

#define TRACEPOINT_PREFIX "__traceiter_"

/* Finds them, and gives them their places. */
struct error *find_tracepoint_sites(struct finder *finder) MUST_CHECK;
/* Reads a MODULE:FUNC that has failed with `error` as SYSTEM:NAME. Gives the error that stands. */
struct error *find_tracepoints_instead(struct finder *finder, const struct spec *spec,
				       struct error *error) MUST_CHECK;
/* Appends the tracepoints that SYSTEM:NAME or tp:[SYSTEM:]NAME matches, spelt in the same way. */
struct error *list_tracepoints(struct resolver *resolver, struct target target, const char *glob,
			       string_vector *names) MUST_CHECK;
