/*
 * All the code that one call can run in its own frame: the function, its cold parts, and the
 * functions that it jumps to.
 */
#pragma once

#include "flow/reading.h"

struct part {
	struct code_image *image;
	struct reading reading;
	bool is_own; /* only calls of the function come here */
	/* Something other than a listed jump may lead to it: a table, or the code before it. */
	bool has_unlisted_way_in;
	bool is_swept;
	size_t next; /* the first of `reading.reached` that the walk has yet to look at */
};

enum edge_kind {
	EDGE_RETURN,
	EDGE_JUMP,    /* to `target`, in `to` */
	EDGE_IMPORT,  /* through the GOT's word at `slot`, which should hold `target`, in `to` */
	EDGE_UNKNOWN, /* to code that the walk does not follow */
	/* To an address that is computed, which may be in the walk's own code or anywhere else. */
	EDGE_COMPUTED,
};

/* A return or a jump. */
struct edge {
	enum edge_kind kind;
	struct part *from, *to;
	struct decoded_instruction instruction;
	uint64_t target, slot;
};

/* Set the first three members and leave the rest zero. */
struct walk {
	struct arena *arena;
	struct code_address entry;
	bool follows_calls; /* else it stays in the function's own code */

	VECTOR(struct part *) parts; /* the function's own first */
	VECTOR(struct edge) edges;
	VECTOR(struct code_address) shunned; /* the starts of extents that could not be read */
	struct part *failed;
};

/* NULL, or why the function's own code cannot be read for sure, and where. */
const char *walk_run(struct walk *walk);
/* Whether the functions around this one jump into its middle, as handwritten ones may. */
bool walk_is_entered_sideways(struct walk *walk);
