#include "dwarf/work.h"

#include "dwarf/accesses.h"
#include "dwarf/statements.h"

static uint32_t loop_around(const struct work_survey *survey, uint64_t address)
{
	vector_for_each(turn, &survey->turns) {
		const struct decoded_instruction *jump = survey_instruction(survey, *turn);

		if (jump->target <= address && address <= jump->address)
			return *turn;
	}
	return NO_FLOW_NODE;
}

static enum search_step find_first(uint32_t before, uint32_t node, void *context)
{
	const uint32_t *bounds = context;

	(void)node;
	if (before == bounds[0])
		return SEARCH_FOUND;
	return bounds[0] < before && before < bounds[1] ? SEARCH_ON : SEARCH_NO_FURTHER;
}

bool survey_leads_to(const struct work_survey *survey, uint32_t first, uint32_t last)
{
	uint32_t bounds[] = {first, last};

	return body_search_back(survey->body, survey_instruction(survey, last)->address, find_first,
				bounds) &
	       SEARCH_HAS_FOUND;
}

/* A jump back may only be the way home from a block that seldom runs. */
static void find_turns(struct work_survey *survey, uint64_t first, uint64_t last)
{
	for (uint32_t node = 0; node < survey->graph->count; node++) {
		const struct decoded_instruction *jump = survey_instruction(survey, node);

		if ((jump->flow == FLOW_BRANCH || jump->flow == FLOW_JUMP) &&
		    jump->target <= SMALLER(jump->address, last) && jump->address >= first &&
		    survey_leads_to(survey, graph_node_at(survey->graph, jump->target), node))
			vector_push(&survey->scratch, &survey->turns, node);
	}
}

static bool is_own_loop(const struct work_survey *survey, uint32_t loop)
{
	const uint64_t address = survey_instruction(survey, loop)->address;
	const struct line_row *row = body_row_at(survey->body, address);

	return !row || !row->line || ranges_hold(survey->code, address);
}

const struct work_kind *survey_kind_at(struct work_survey *survey, uint32_t node)
{
	const struct decoded_instruction *instruction = survey_instruction(survey, node);
	const struct line_row *row = body_row_at(survey->body, instruction->address);
	const struct machine_step *step = body_first_step(survey->body, node);

	if (!row || !row->line || !step || step->operation == MACHINE_NOTHING ||
	    (step->operation == MACHINE_MOVE && !body_access(survey->body, node)->size))
		return NULL;

	const struct work_kind kind = {body_copy_at(survey->body, instruction->address),
				       row->file,
				       row->line,
				       row->column,
				       step->operation,
				       instruction->is_call ? instruction->reference : 0};
	void **known = table_slot(&survey->scratch, &survey->kinds, &kind, sizeof(kind));

	return *known = *known ?: arena_copy(&survey->scratch, &kind, sizeof(kind));
}

/* Of the memory that the instruction gets at, or of each half if it moves a pair of registers. */
static uint32_t element_size(const struct work_survey *survey, uint32_t node)
{
	const struct machine_step *step = body_first_step(survey->body, node);

	return SMALLER(body_access(survey->body, node)->size,
		       (uint32_t)LARGER(step->to.size, step->from.size));
}

static void add_work(struct work_survey *survey, uint32_t node)
{
	const uint64_t address = survey_instruction(survey, node)->address;
	const uint32_t loop = loop_around(survey, address);

	if (loop != NO_FLOW_NODE && is_own_loop(survey, loop)) {
		survey->has_own_loop = true;
		return;
	}

	const struct work_kind *kind = survey_kind_at(survey, node);

	if (!kind)
		return;
	vector_push(&survey->scratch, &survey->works,
		    (struct work){node, element_size(survey, node),
				  body_row_at(survey->body, address), kind, loop});
	vector_for_each(other, &survey->loops) {
		if (*other == loop)
			return;
	}
	if (loop != NO_FLOW_NODE)
		vector_push(&survey->scratch, &survey->loops, loop);
}

static int compare_works(const void *left, const void *right)
{
	const struct work *a = left, *b = right;

	return COMPARE(a->node, b->node);
}

void work_survey_init(struct work_survey *survey, struct body *body, const range_vector *code)
{
	uint64_t first = UINT64_MAX, last = 0;

	*survey = (struct work_survey){.body = body, .graph = body_graph(body), .code = code};
	vector_for_each(range, code) {
		first = SMALLER(first, range->start);
		last = LARGER(last, range->end);
	}
	find_turns(survey, first, last);
	/* Other compilers mark each pass that they unroll, so only the work in a loop is of use. */
	if (!survey->turns.count && !body->unit->is_from_clang)
		return;
	vector_for_each(range, code) {
		for (uint32_t node = graph_node_at(survey->graph, range->start);
		     node < survey->graph->count &&
		     survey_instruction(survey, node)->address < range->end;
		     node++)
			add_work(survey, node);
	}
	vector_sort(&survey->works, compare_works);
}

void work_survey_deinit(struct work_survey *survey)
{
	arena_deinit(&survey->scratch);
}

/* Outside a loop, like work in one row is more often the members of a struct than passes. */
static bool is_further_pass(const struct work *first, const struct work *work)
{
	for (const struct work *other = work; other-- > first && other->row == work->row;) {
		if (other->kind == work->kind && work->loop == NO_FLOW_NODE && !work->kind->callee)
			return false;
	}
	return true;
}

bool survey_has_more_than(struct work_survey *survey, const struct work *first,
			  const struct work *end, size_t times)
{
	struct table counts = {0};
	size_t kinds = 0, repeated = 0;

	for (const struct work *work = first; work < end; work++) {
		void **slot = table_slot(&survey->scratch, &counts, &work->kind, sizeof(void *));
		size_t *count = *slot = *slot ?: arena_alloc(&survey->scratch, 1, sizeof(*count));

		kinds += !*count;
		repeated += is_further_pass(first, work) && ++*count == times + 1;
	}
	return 2 * repeated > kinds;
}
