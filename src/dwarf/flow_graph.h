/* The instructions of a body, and which can run just before each. */
#pragma once

#include "arch/flow.h"
#include "dwarf/body.h"

#define NO_FLOW_NODE UINT32_MAX

struct flow_node {
	struct decoded_instruction instruction;
	/* The first jump to it; `next_jump` of that node is the second, and so on. */
	uint32_t first_jump, next_jump;
	bool follows_previous;
	bool is_jump_label; /* it is a FLOW_BRANCH, whatever the file has there */
	bool resumes_trap; /* the trap of a WARN() is just before it, and nothing else leads here */
};

/*
 * Jump tables and exception handlers make ways in that are not seen. Such an instruction
 * mostly has no way in that is. The graph is empty if the file does not have the code.
 */
struct flow_graph {
	struct flow_node *nodes; /* by address */
	uint32_t count;
};

typedef VECTOR(uint32_t) flow_node_vector;

const struct flow_graph *body_graph(struct body *body);
/* NO_FLOW_NODE if no known instruction starts there. */
uint32_t graph_node_at(const struct flow_graph *graph, uint64_t address);
/* The one node that always runs after this one, or NO_FLOW_NODE. */
uint32_t graph_successor(const struct flow_graph *graph, uint32_t node);
/* Whether a probe on `before`, which leads to `node`, fires just when control goes that way. */
bool body_can_probe_before(struct body *body, uint32_t before, uint32_t node);
/* Replaces the contents of `found`. */
void graph_predecessors(const struct flow_graph *graph, uint32_t node, struct arena *arena,
			flow_node_vector *found);
