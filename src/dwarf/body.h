/* The code of one out-of-line function, and the copies of other functions inlined into it. */
#pragma once

#include "dwarf/outline.h"

struct copy {
	struct instance instance; /* first, so that each gives the other */
	struct body *body;
	struct copy *parent; /* NULL for the out-of-line function */
	struct die die;
	range_vector ranges;
	uint32_t entry_view, depth;
	/* Where an inlined copy is called. */
	const char *call_file;
	uint32_t call_line;
	/*
	 * For a way into an inlined copy other than the recorded one: that copy, and where the line
	 * table marks the entry. The mark is at `instance.entry` or just after that instruction.
	 */
	struct copy *original;
	uint64_t marked_at;
	bool is_listed; /* among its function's instances */
	bool has_listed_entries;
};

struct body {
	struct dwarf_unit *unit;
	VECTOR(struct copy *) copies; /* the out-of-line one first, each before those inside it */
	struct statements *statements;
	struct flow_graph *graph;
};

static inline struct copy *copy_of(const struct instance *instance)
{
	struct copy *copy = (struct copy *)instance;

	return copy->original ? copy->original : copy;
}

static inline struct copy *body_root(const struct body *body)
{
	return body->copies.items[0];
}

static inline struct debug_info *body_info(const struct body *body)
{
	return body->unit->file->info;
}

/* The copy that a node of the unit's outline describes; NULL if it has no code. */
struct copy *node_copy(struct dwarf_unit *unit, struct outline_node *node);
/* The innermost copy whose code holds the address, which is in the body. */
struct copy *body_copy_at(const struct body *body, uint64_t address);
/* The copy that a fragment was inlined back into; any other copy itself. */
const struct copy *copy_host(const struct copy *copy);
bool copy_is_within(const struct copy *copy, const struct copy *outer);
/* Whether an inlined copy's entry is where gcc marks it, and not just its first instruction. */
bool copy_has_entry_mark(const struct copy *copy);
/* Adds the copy to its function's instances, once. */
void copy_list(struct copy *copy);
