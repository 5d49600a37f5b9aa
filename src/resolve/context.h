/* What the parts of the resolver share: its memory, its images and its notices for the user. */
#pragma once

#include "base/table.h"
#include "kernel/addresses.h"
#include "kernel/kernel.h"
#include "kernel/live_patches.h"
#include "resolve/options.h"
#include "spec/tree.h"

struct image;

struct notice {
	const char *text;
	bool is_warning;
};

/* What an aggregation names that is no spec's value. Each site gets it as one, if it can. */
struct implied_key {
	const char *name, *text;
	struct spec_value value;
	struct error *error; /* the first */
	bool is_found;
};

struct resolver {
	struct arena arena;
	struct kernel *kernel;
	struct resolver_options options;
	VECTOR(struct image *) images; /* by their `id` */
	replaced_vector replaced;      /* by live patches; read on first use */
	bool has_read_patches;
	struct kernel_addresses running;
	struct trace_events *trace_events; /* read on first use */
	struct table flag_tables;          /* by their symbols, once read */
	struct table families;             /* by the image and the name, once found */
	VECTOR(struct implied_key) keys;
	size_t drafted; /* sites, but for callees, of which those past the limit are left out */
	struct table call_sites; /* the functions that are the root or a callee */
	struct table branches;   /* for each function, a table of the lines that have one */
	struct table sources;    /* the lines of files, by their names */

	/* The fields below belong to the attempt under way. */
	VECTOR(struct notice) notices;
	struct image *lacks_dwarf; /* an image whose DWARF, were it there, might have helped */
};

/* What to tell the user if the attempt succeeds. A repeated text is told once. */
void resolver_note(struct resolver *resolver, const char *format, ...) PRINTF_LIKE(2, 3);
void resolver_warn(struct resolver *resolver, const char *format, ...) PRINTF_LIKE(2, 3);
