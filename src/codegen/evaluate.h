/* The instructions that compute a node. emitter.h says what they do with the registers. */
#pragma once

#include "codegen/emitter.h"

void emit_value(struct emitter *emitter, const struct node *node, struct failure *failure);
/* Jumps to `target` if the node's truth is `when`, and else goes on. */
void emit_branch(struct emitter *emitter, const struct node *node, bool when, struct label *target,
		 struct failure *failure);
/*
 * Fetches a NODE_TEXT, as the record's next item if it `emits`. R0 is then what a text_ function of
 * bpf/runtime.h gives. `failure` is for the text's address and length.
 */
void emit_text(struct emitter *emitter, const struct node *text, bool emits,
	       struct failure *failure);
/* Computes a node into the struct cell at that offset in the scratch slot. */
void emit_into_cell(struct emitter *emitter, const struct node *node, size_t cell);
size_t cell_offset(int cell);
