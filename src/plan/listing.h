/* What -L and -V find, as plain data: the resolver fills it in, and the output prints it. */
#pragma once

#include "base/vector.h"

struct listed_line {
	uint32_t number;  /* in the file */
	const char *text; /* NULL if the source was not found */
	bool takes_probe;
};

/* The lines of one function, or of one file. */
struct line_listing {
	const char *function; /* or NULL */
	const char *file;
	uint32_t base; /* the line that FUNC:0 means; 0 for a file */
	bool has_source;
	VECTOR(struct listed_line) lines; /* without the source, only those that take a probe */
};

typedef VECTOR(struct line_listing) line_listing_vector;

struct listed_variable {
	const char *name, *type_name;
	bool is_available;
	const char *ranges; /* with `ranges`: "vfs_read+<0-31,40-77>", else NULL */
};

struct variable_listing {
	const char *symbol; /* the site */
	uint64_t offset;
	bool is_tracepoint;
	const char *source; /* or NULL */
	VECTOR(struct listed_variable) variables;
};

typedef VECTOR(struct variable_listing) variable_listing_vector;
