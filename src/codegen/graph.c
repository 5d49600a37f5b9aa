#include "codegen/graph.h"

_Static_assert(sizeof(struct node_key) == 64, "padding would make equal keys differ");

static bool divides(const struct node_key *key)
{
	return key->operation == EXPR_DIVIDE || key->operation == EXPR_REMAINDER;
}

static void inherit(struct node *node, struct node *operand)
{
	if (!operand)
		return;
	operand->uses++;
	node->can_fail |= operand->can_fail;
	node->reads_memory |= operand->reads_memory;
	node->calls |= operand->calls;
	node->needs_scratch |= operand->needs_scratch;
	node->temporaries = LARGER(node->temporaries, operand->temporaries);
	node->weight += operand->weight;
}

static void describe(struct node *node)
{
	const struct node_key *is = &node->is;

	inherit(node, is->condition);
	inherit(node, is->left);
	inherit(node, is->right);
	if (is->kind != NODE_SELECT && is->right && is->right->is.kind != NODE_CONSTANT)
		node->temporaries = LARGER(node->temporaries, is->right->temporaries + 1);
	switch (is->kind) {
	case NODE_CONSTANT:
	case NODE_WORD:
	case NODE_BITS:
	case NODE_SWAP:
	case NODE_SELECT:
		break;
	case NODE_FAILURE:
	case NODE_NOT_NULL:
		node->can_fail = true;
		break;
	case NODE_CPU:
	case NODE_CURRENT:
		node->calls = true;
		break;
	case NODE_TASK:
		node->calls = true;
		node->needs_scratch = is->number == TASK_NOW;
		break;
	case NODE_CELL:
		node->can_fail = node->needs_scratch = true;
		break;
	case NODE_DIGEST:
	case NODE_RECALL:
	case NODE_SAVED:
		node->can_fail = node->calls = node->needs_scratch = true;
		break;
	case NODE_LOAD:
	case NODE_TEXT:
		node->can_fail = node->calls = node->reads_memory = true;
		break;
	case NODE_BINARY:
		node->can_fail |= divides(is);
		node->calls |= divides(is) && is->is_signed;
		break;
	case NODE_HOLDS:
		node->can_fail = false;
		break;
	case NODE_MATCH:
		node->needs_scratch |= !is->plain;
		break;
	}
}

struct node *graph_node(struct graph *graph, struct node_key key)
{
	void **slot = table_slot(&graph->arena, &graph->index, &key, sizeof(key));

	if (!*slot) {
		*slot = arena_new(&graph->arena, struct node, .is = key,
				  .weight = key.kind == NODE_TEXT ? TEXT_WEIGHT : 1,
				  .cell = NO_CELL);
		describe(*slot);
		vector_push(&graph->arena, &graph->nodes, *slot);
	}
	return *slot;
}

struct node *graph_constant(struct graph *graph, uint64_t number)
{
	return graph_node(graph, (struct node_key){.kind = NODE_CONSTANT, .number = number});
}

bool node_is_comparison(const struct node *node)
{
	enum expr_kind operation = node->is.operation;

	return node->is.kind == NODE_BINARY &&
	       (operation == EXPR_EQUAL || operation == EXPR_NOT_EQUAL || operation == EXPR_LESS ||
		operation == EXPR_LESS_EQUAL);
}

bool node_is_boolean(const struct node *node)
{
	const struct node_key *is = &node->is;

	if (is->kind == NODE_SELECT ||
	    (is->kind == NODE_BINARY && (is->operation == EXPR_AND || is->operation == EXPR_OR)))
		return node_is_boolean(is->left) && node_is_boolean(is->right);
	if (is->kind == NODE_CONSTANT)
		return is->number <= 1;
	return is->kind == NODE_HOLDS || is->kind == NODE_MATCH || node_is_comparison(node);
}
