/* Turns expression trees into the nodes of a graph, for one place where they are computed. */
#pragma once

#include "codegen/graph.h"
#include "kernel/addresses.h"
#include "plan/plan.h"

/* The patterns of one load, each once. Zeroed, it has none. */
struct pattern_set {
	struct arena arena;
	VECTOR(struct pattern) patterns;
	struct table numbers;
};

/* Where a routine runs, which decides how it finds registers and arguments. */
struct position {
	const struct plan_place *place;
	enum site_kind kind;
	bool is_trampoline; /* its context holds arguments, not registers */
	bool is_user;
	const struct expr *frame; /* in a function's body, or NULL */
	/* At a return that no hook reports: the breakpoint that does. Else NULL. */
	const struct plan_breakpoint *exit;
	bool is_inlined; /* `exit` is that of an inlined copy */
};

/* Set the first five members and leave the rest zero. */
struct lowering {
	const struct plan *plan;
	struct kernel_addresses *addresses;
	struct pattern_set *patterns;
	struct position position;
	uint32_t string_max;
	bool is_keeping; /* the texts are for a start, which keeps less */

	bool needs_whole_latency; /* nothing could mark a part of it */
	struct graph graph;
	VECTOR(const struct expr *) entry_values; /* what the entry probe must save */
	struct node *recall;                      /* NULL if no entry probe is needed */
	struct error *error;                      /* the first; the caller takes it */
};

/* The trees must be within the limits of expr.h. */
struct node *lower(struct lowering *lowering, const struct expr *expr);
/* Gives a NODE_TEXT, for any capture but a number. */
struct node *lower_text(struct lowering *lowering, const struct capture *capture);
