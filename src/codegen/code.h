/* The routines of some sites that are attached in the same way. Sites with equal code share it. */
#pragma once

#include "codegen/routine.h"

struct site_code {
	uint32_t site;
	const struct plan_breakpoint *at; /* or NULL for the site's own place or entry */
	const struct routine *routine;
	uint64_t cookie; /* but for the routine's number, which depends on the program */
};

typedef VECTOR(struct site_code) site_code_vector;

/* Zeroed, it is empty. */
struct code {
	struct arena arena;
	site_code_vector sites;
	struct table routines, callee_routines; /* by their instructions */
	struct pattern_set patterns;
	enum reach reached;
};

struct code_options {
	struct program_form form;
	bool is_alone;     /* the site will have a program to itself */
	bool counts_calls; /* it has an entry probe even if it needs nothing from there */
	bool only_counts;  /* another entry probe saves what the site needs */
	bool saves_caller; /* the site needs its entry probe for that: a kretprobe cannot tell */
	/* The handler times the reads of memory, or guards against recursion. A guard makes none.
	 */
	bool watches_over_reads;
};

void code_deinit(struct code *code);
#define CLEANUP_CODE __attribute__((cleanup(code_deinit)))

/* Adds the site's routine, or that of its entry probe if it needs one. */
struct error *code_add_site(const struct code_source *source, uint32_t site,
			    const struct code_options *options, bool of_entry_probe,
			    struct code *code) MUST_CHECK;
/* Adds the routines of the site's breakpoints with that role, but for those that it can do without.
 */
struct error *code_add_breakpoints(const struct code_source *source, uint32_t site,
				   const struct code_options *options, enum breakpoint_role role,
				   struct code *code) MUST_CHECK;
/* Whether a breakpoint with that role gives its site's events. The others are like entry probes. */
bool role_gives_events(enum breakpoint_role role);
