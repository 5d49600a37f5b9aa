/* Sets the calls of a tree against their functions' code, and against the probes that there are. */
#pragma once

#include "calls/code.h"
#include "plan/call_tree.h"
#include "symbolize/symbolizer.h"

/* Set the first four members, then call coverage_init(). */
struct coverage {
	struct plan *plan;
	struct symbolizer *symbolizer;
	struct kernel_addresses addresses; /* its `kernel` */
	struct program_set programs;       /* as that says */

	struct arena arena;
	struct call_code kernel;
	bool knows_kernel;
	struct table codes;    /* of programs, by their images */
	struct table probed;   /* the functions with a probe: by code and address, and by name */
	struct table untraced; /* of each function, once worked out */
};

/* A function, or with `address` a place in it. All but `name` may be unknown, and that too. */
struct code_place {
	struct call_code *code;
	const struct function_code *function;
	uint64_t address;
	const char *name;
};

/* `is_attached` has one for each site. */
void coverage_init(struct coverage *coverage, const bool *is_attached);
void coverage_deinit(struct coverage *coverage);

struct code_place coverage_function(struct coverage *coverage, const struct call_node *node);
/* Where the call returned to. */
struct code_place coverage_caller(struct coverage *coverage, struct arena *arena,
				  const struct call_node *node);
/* Whether two places are known to be in one function. */
bool is_same_function(const struct code_place *a, const struct code_place *b);
/* Whether the call ran in its parent's frame, and returned for it. */
bool is_tail_call(const struct call_node *node);
/* Whether every function that the call can reach has a probe. */
bool coverage_has_call(const struct coverage *coverage, const struct call_code *code,
		       const struct call_site *call);
bool coverage_has_function(const struct coverage *coverage, const struct code_place *place);
/* What people call the target of a call that is not through a pointer. */
const char *call_name(struct arena *arena, const struct call_site *call);

/*
 * Cuts the tree at `depth`, takes out what only an interrupt has called,
 * and says of each call what it may lack.
 */
void coverage_mark_tree(struct coverage *coverage, struct arena *arena, struct call_node *root,
			uint32_t depth);
