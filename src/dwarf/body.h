/* The code of one out-of-line function, and the copies of other functions inlined into it. */
#pragma once

#include "dwarf/outline.h"

enum {
	MAX_ENTRY_PADDING = 64
};

struct copy {
	struct instance
		instance; /* first, so that a pointer to the instance is a pointer to the copy */
	struct body *body;
	struct copy *parent; /* NULL for the out-of-line function */
	struct die die;
	range_vector ranges;
	uint32_t entry_view, depth;
	/* The file and line that call an inlined copy. */
	const char *call_file;
	uint32_t call_line;
	/*
	 * An inlined copy may have entries besides the one that DWARF records, and each gets a
	 * struct copy of its own. There `original` is the real copy, and `marked_at` is the address
	 * of the line table's row for the entry: `instance.entry`, or the instruction that runs
	 * next.
	 */
	struct copy *original;
	uint64_t marked_at;
	bool is_listed; /* it is among its function's instances */
	bool has_listed_entries;
};

struct direct_call {
	struct body *body;
	uint32_t node;
};

typedef VECTOR(struct direct_call) direct_call_vector;

struct body {
	struct dwarf_unit *unit;
	VECTOR(struct copy *) copies; /* the out-of-line one first, each before those inside it */
	/* Before version 13, gcc for arm64 describes a function only from past its patchable
	 * no-ops. */
	uint64_t described_entry;
	struct statements *statements;
	struct flow_graph *graph;
	struct instruction_use *uses;
	struct accesses *accesses;
	thread_use_vector *thread_uses;
	direct_call_vector *direct_calls;
	unsigned int variable_kinds; /* 0 until body_is_rearranged() has needed them */
	uint64_t frame_made;         /* 0 until body_frame_made() has found it */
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

static inline bool body_is_padding(const struct body *body, uint64_t address)
{
	return body_root(body)->instance.entry <= address && address < body->described_entry;
}

/* The copy that a node of the unit's outline describes; NULL if it has no code. */
struct copy *node_copy(struct dwarf_unit *unit, struct outline_node *node);
/* The innermost copy whose code holds the address, which is in the body. */
struct copy *body_copy_at(const struct body *body, uint64_t address);
/*
 * For a fragment (f.part.0), the copy that it was inlined back into. For any other copy, that copy.
 */
const struct copy *copy_host(const struct copy *copy);
bool copy_is_within(const struct copy *copy, const struct copy *outer);
/*
 * Whether an inlined copy's entry is the place that gcc has recorded as such, and not just the
 * copy's first instruction.
 */
bool copy_has_entry_mark(const struct copy *copy);
/* Adds the copy to its function's instances, once. */
void copy_list(struct copy *copy);
