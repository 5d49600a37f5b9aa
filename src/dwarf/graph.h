/* The instructions of a body, and which can run just before each. */
#pragma once

#include "arch/flow.h"
#include "dwarf/body.h"

#define NO_STEP UINT32_MAX

struct step {
	struct decoded_instruction instruction;
	/* The first jump to it; `next_jump` of that step is the second, and so on. */
	uint32_t first_jump, next_jump;
	bool follows_previous;
	bool is_jump_label; /* it is a FLOW_BRANCH, whatever the file has there */
	bool resumes_trap; /* the trap of a WARN() is just before it, and nothing else leads here */
};

/*
 * Jump tables and exception handlers make ways in that are not seen. Such an instruction
 * mostly has no way in that is. The graph is empty if the file does not have the code.
 */
struct graph {
	struct step *steps; /* by address */
	uint32_t count;
};

typedef VECTOR(uint32_t) step_vector;

const struct graph *body_graph(struct body *body);
/* NO_STEP if no known instruction starts there. */
uint32_t graph_step_at(const struct graph *graph, uint64_t address);
/* The one step that always runs after this one, or NO_STEP. */
uint32_t graph_successor(const struct graph *graph, uint32_t step);
/* Whether a probe on `before`, which leads to `step`, fires just when control goes that way. */
bool body_can_probe_before(struct body *body, uint32_t before, uint32_t step);
/* Replaces the contents of `found`. */
void graph_predecessors(const struct graph *graph, uint32_t step, struct arena *arena,
			step_vector *found);
