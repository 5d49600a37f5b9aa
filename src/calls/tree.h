/* Puts the hits of one root call together. */
#pragma once

#include "plan/call_tree.h"

/* Set `plan` and leave the rest zero. */
struct tree_builder {
	const struct plan *plan;
	struct arena arena;
	VECTOR(struct call_node *)
	open; /* with entries: those that have not returned; else all without a parent */
	struct call_node top;
};

/* Takes a call's hits in order. At its end it gives the tree, which lasts until the next reset. */
struct call_node *tree_builder_add(struct tree_builder *builder, const struct hit *hit);
void tree_builder_reset(struct tree_builder *builder);
