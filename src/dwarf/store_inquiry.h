/* The question whether some memory is as the source has it at one instruction. */
#pragma once

#include "dwarf/memory_effects.h"
#include "dwarf/source_place.h"

enum {
	/* Instructions that one search looks at. Few functions have as many between two calls. */
	MAX_REACH = 2048,
	PAST_LAST_LINE = INT32_MAX, /* the line of an inlined copy's exit */
};

struct store_inquiry {
	struct watched_memory memory;
	struct source_place place, sought;
	uint32_t node, view;
	bool is_at_call; /* and not at the start of its statement */
	bool is_at_edge; /* of an inlined copy: its entry, or an exit */
	bool is_tracked;
	bool ends_with_copy; /* so its slot may be another variable's in the code around that */

	/* find_order() sets the members from here on. */
	struct body *body;
	const struct flow_graph *graph;
	const struct statements *statements;
	uint64_t address;
	uint32_t reach, store;
	bool has_marks; /* each statement has one, as by gcc, even if it has no code */
	/* Of the code since the memory was last sure to be right. */
	bool has_lost_statement, has_call, knows_value, has_unknown_store, has_doubtful_store;
	uint64_t used_cells;    /* a bit for each that is stored before, or read after */
	flow_node_vector turns; /* the jumps back */
	uint32_t turn;          /* one of them */
};

static inline uint64_t address_at(const struct store_inquiry *inquiry, uint32_t node)
{
	return inquiry->graph->nodes[node].instruction.address;
}

static inline enum memory_effect effect_at(struct store_inquiry *inquiry, uint32_t node)
{
	return memory_effect_at(&inquiry->memory, node);
}

static inline bool is_store(enum memory_effect effect)
{
	return effect == MEMORY_IS_STORED || effect == MEMORY_IS_STORED_IN_PART;
}

/* What lies on its far side then says nothing of the memory. */
static inline bool settles(enum memory_effect effect)
{
	return effect == MEMORY_IS_STORED || effect >= MEMORY_IS_NEEDED;
}

static inline bool has_run(const struct store_inquiry *inquiry, const struct statement *statement)
{
	return statement->row.address < inquiry->address ||
	       (statement->row.address == inquiry->address && statement->row.view < inquiry->view);
}
