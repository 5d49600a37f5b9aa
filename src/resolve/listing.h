/* Finds what -F, -L and -V list. The results live as long as the resolver. */
#pragma once

#include "base/error.h"
#include "plan/listing.h"
#include "resolve/options.h"

struct resolver;

/* -F: sorted names that can be probed, "MODULE:FUNC" for modules. `glob` may be NULL. */
struct error *resolver_list_functions(struct resolver *resolver, struct target target,
				      const char *glob, string_vector *names) MUST_CHECK;

struct error *resolver_list_lines(struct resolver *resolver, struct target target,
				  const char *range, line_listing_vector *listings) MUST_CHECK;

struct variable_query {
	const char *point;
	bool externs, ranges;
};

struct error *resolver_list_variables(struct resolver *resolver, struct target target,
				      const struct variable_query *query,
				      variable_listing_vector *listings) MUST_CHECK;
