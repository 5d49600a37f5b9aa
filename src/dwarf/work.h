/*
 * LLVM gives all the passes of an unrolled loop the same rows and one inlined copy. What shows of
 * them is the same work over again: instructions of one kind from one place in the source.
 */
#pragma once

#include "dwarf/flow_graph.h"
#include "dwarf/line_table.h"

struct work_kind {
	const struct copy *copy;
	const char *file;
	uint64_t line, column, operation, callee;
};

struct work {
	uint32_t node;
	uint32_t access_size;
	const struct line_row *row;
	const struct work_kind *kind; /* one for all that are alike */
	uint32_t loop;                /* the jump back of the innermost, or NO_FLOW_NODE */
};

typedef VECTOR(struct work) work_vector;

/* The work of some code of a body: a line's, or an inlined copy's. */
struct work_survey {
	struct arena scratch;
	struct body *body;
	const struct flow_graph *graph;
	const range_vector *code;
	flow_node_vector turns; /* the body's jumps back */
	flow_node_vector loops; /* those of them with work that are not the code's own */
	struct table kinds;
	work_vector works; /* but for that in the code's own loops */
	bool has_own_loop;
};

#define CLEANUP_SURVEY __attribute__((cleanup(work_survey_deinit)))

void work_survey_init(struct work_survey *survey, struct body *body, const range_vector *code);
void work_survey_deinit(struct work_survey *survey);
/* Whether the first node leads to the last by the instructions that lie between the two. */
bool survey_leads_to(const struct work_survey *survey, uint32_t first, uint32_t last);
/* NULL for an instruction that only moves a register or a constant, or has no line. */
const struct work_kind *survey_kind_at(struct work_survey *survey, uint32_t node);
/* Whether most kinds of work from `first` up to `end` are done more than `times`. */
bool survey_has_more_than(struct work_survey *survey, const struct work *first,
			  const struct work *end, size_t times);

static inline const struct decoded_instruction *survey_instruction(const struct work_survey *survey,
								   uint32_t node)
{
	return &survey->graph->nodes[node].instruction;
}
