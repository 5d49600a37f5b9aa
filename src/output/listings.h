/* -F, -L, -V and -l, laid out as perf probe has them, or as JSON lines. */
#pragma once

#include <sys/types.h>

#include "output/style.h"
#include "plan/listing.h"

void add_function(struct text *out, enum syntax syntax, const char *name);
void add_line_listing(struct text *out, enum syntax syntax, const struct line_listing *listing);
/* Variables with no location are shown only `with_ranges`, or in JSON. */
void add_variable_listings(struct text *out, enum syntax syntax, const char *point,
			   const variable_listing_vector *listings, bool with_ranges);

/* A probe that is attached now. Any of the strings but `event` and `place` may be NULL. */
struct listed_probe {
	const char *group, *event;
	const char *place;    /* "vfs_read+114", or as it was defined if that cannot be named */
	const char *function; /* from DWARF: the one that `source` is in, perhaps inlined */
	const char *source;   /* "fs/read_write.c:462" */
	const char *image;    /* a module or a program */
	const char *values;   /* as defined in tracefs */
	bool is_return;
	/* For a probe of a running varsnoop; else 0 and NULL. */
	pid_t pid;
	const char *attach;
};

void add_listed_probe(struct text *out, enum syntax syntax, const struct listed_probe *probe);
