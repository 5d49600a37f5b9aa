/* The control flow graph of a body, with a node for each instruction. */
#pragma once

#include "arch/flow.h"
#include "dwarf/body.h"

#define NO_FLOW_NODE UINT32_MAX

struct flow_node {
	struct decoded_instruction instruction;
	/*
	 * The jumps to this node form a list: `first_jump` is its head, and each jump's `next_jump`
	 * continues it.
	 */
	uint32_t first_jump, next_jump;
	bool follows_previous;
	bool is_jump_label; /* it counts as a FLOW_BRANCH, whether the file has a no-op or a jump */
	bool resumes_trap; /* the trap of a WARN() is just before it, and nothing else leads here */
};

/*
 * The edges from jump tables and to exception handlers are missing, so their targets mostly have no
 * predecessor. The graph is empty if the file does not have the code.
 */
struct flow_graph {
	struct flow_node *nodes; /* by address */
	uint32_t count;
};

typedef VECTOR(uint32_t) flow_node_vector;

const struct flow_graph *body_graph(struct body *body);
/* The node of the instruction that starts at the address, or NO_FLOW_NODE. */
uint32_t graph_node_at(const struct flow_graph *graph, uint64_t address);
/* The one node that always runs after this one, or NO_FLOW_NODE. */
uint32_t graph_successor(const struct flow_graph *graph, uint32_t node);
/*
 * Whether a probe on `before`, a predecessor of `node`, fires exactly when control takes that edge.
 */
bool body_can_probe_before(struct body *body, uint32_t before, uint32_t node);
/* Replaces the contents of `found` with the nodes that can run just before `node`. */
void graph_predecessors(const struct flow_graph *graph, uint32_t node, struct arena *arena,
			flow_node_vector *found);

enum search_step {
	SEARCH_ON,
	SEARCH_NO_FURTHER, /* on this path */
	SEARCH_FOUND,      /* which ends the search */
};

enum {
	SEARCH_HAS_FOUND = 1,
	SEARCH_HAS_REACHED_ENTRY = 2,
	SEARCH_HAS_LOST_WAY = 4, /* at code with no known way in */
};

/* Is given an edge of the graph. */
typedef enum search_step edge_visitor(uint32_t before, uint32_t node, void *context);
/* Goes back along every path to the address, and gives the SEARCH_HAS flags of how they end. */
unsigned int body_search_back(struct body *body, uint64_t address, edge_visitor *visit,
			      void *context);
/* Whether a path of one edge or more goes from one node to the other. */
bool body_leads_to(struct body *body, uint32_t from, uint32_t to);
