/*
 * Joins the routines of one program into its generated functions. Where there are several, a hit's
 * cookie holds the number of its own, which a binary search finds.
 */
#pragma once

#include "codegen/code.h"

/* Set the first five members and leave the rest zero. */
struct dispatch {
	const struct site_code *sites;
	size_t site_count;
	const struct settings *settings; /* of the load */
	int counters_map;
	bool starts_session; /* the cookie holds the number of the return's routine too */

	struct arena arena;
	uint64_t *cookies; /* for each of the sites */
	/* The start of the program. Unless it `calls_handler`, it runs on into the handler. */
	instruction_vector start;
	bool calls_handler;
	instruction_vector body;
	VECTOR(instruction_vector) parts;
};

/* Whether the verifier would soon take the routines of these sites in one program. One always fits.
 */
bool dispatch_fits(const struct site_code *sites, size_t count);
void dispatch_write(struct dispatch *dispatch);
void dispatch_deinit(struct dispatch *dispatch);
