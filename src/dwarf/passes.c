/*
 * LLVM gives all the passes the same rows and one inlined copy. What shows of them is the same work
 * over again: instructions of one kind from one place in the source.
 */
#include "dwarf/passes.h"

#include "dwarf/accesses.h"
#include "dwarf/statements.h"

enum {
	VECTOR_SIZE = 16,
	MOST_BY_CHANCE = 2, /* outside a loop, work that is done so often may still be one pass */
};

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

struct survey {
	struct arena scratch;
	struct body *body;
	const struct flow_graph *graph;
	const range_vector *code;
	flow_node_vector turns; /* the body's jumps back */
	flow_node_vector loops; /* those of them with work that are not the code's own */
	struct table kinds;
	VECTOR(struct work) works; /* but for that in the code's own loops */
	bool has_own_loop;
};

static const struct decoded_instruction *instruction_at(const struct survey *survey, uint32_t node)
{
	return &survey->graph->nodes[node].instruction;
}

static uint32_t loop_around(const struct survey *survey, uint64_t address)
{
	vector_for_each(turn, &survey->turns) {
		const struct decoded_instruction *jump = instruction_at(survey, *turn);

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

/* By the instructions that lie between the two. */
static bool leads_to(const struct survey *survey, uint32_t first, uint32_t last)
{
	uint32_t bounds[] = {first, last};

	return body_search_back(survey->body, instruction_at(survey, last)->address, find_first,
				bounds) &
	       SEARCH_HAS_FOUND;
}

/* A jump back may only be the way home from a block that seldom runs. */
static void find_turns(struct survey *survey, uint64_t first, uint64_t last)
{
	for (uint32_t node = 0; node < survey->graph->count; node++) {
		const struct decoded_instruction *jump = instruction_at(survey, node);

		if ((jump->flow == FLOW_BRANCH || jump->flow == FLOW_JUMP) &&
		    jump->target <= SMALLER(jump->address, last) && jump->address >= first &&
		    leads_to(survey, graph_node_at(survey->graph, jump->target), node))
			vector_push(&survey->scratch, &survey->turns, node);
	}
}

static bool is_own_loop(const struct survey *survey, uint32_t loop)
{
	const uint64_t address = instruction_at(survey, loop)->address;
	const struct line_row *row = body_row_at(survey->body, address);

	return !row || !row->line || ranges_hold(survey->code, address);
}

static void add_work(struct survey *survey, uint32_t node)
{
	const struct decoded_instruction *instruction = instruction_at(survey, node);
	const uint64_t address = instruction->address;
	const struct line_row *row = body_row_at(survey->body, address);
	const struct machine_step *step = body_first_step(survey->body, node);
	const uint32_t loop = loop_around(survey, address);
	const uint32_t access_size = step ? body_access(survey->body, node)->size : 0;

	if (loop != NO_FLOW_NODE && is_own_loop(survey, loop)) {
		survey->has_own_loop = true;
		return;
	}
	if (!row || !row->line || !step || step->operation == MACHINE_NOTHING ||
	    (step->operation == MACHINE_MOVE && !access_size))
		return;

	const struct work_kind kind = {body_copy_at(survey->body, address),
				       row->file,
				       row->line,
				       row->column,
				       step->operation,
				       instruction->is_call ? instruction->reference : 0};
	void **known = table_slot(&survey->scratch, &survey->kinds, &kind, sizeof(kind));

	*known = *known ?: arena_copy(&survey->scratch, &kind, sizeof(kind));
	vector_push(&survey->scratch, &survey->works,
		    (struct work){node, access_size, row, *known, loop});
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

static void survey_init(struct survey *survey, struct body *body, const range_vector *code)
{
	uint64_t first = UINT64_MAX, last = 0;

	*survey = (struct survey){.body = body, .graph = body_graph(body), .code = code};
	vector_for_each(range, code) {
		first = SMALLER(first, range->start);
		last = LARGER(last, range->end);
	}
	find_turns(survey, first, last);
	vector_for_each(range, code) {
		for (uint32_t node = graph_node_at(survey->graph, range->start);
		     node < survey->graph->count &&
		     instruction_at(survey, node)->address < range->end;
		     node++)
			add_work(survey, node);
	}
	vector_sort(&survey->works, compare_works);
}

static void survey_deinit(struct survey *survey)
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

/* Whether most kinds of work from `first` up to `end` are done more than `times`. */
static bool is_done_more_than(struct survey *survey, const struct work *first,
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

static bool has_other_code_between(const struct survey *survey, uint32_t first, uint32_t last)
{
	for (uint32_t node = first; node < last; node++) {
		if (!ranges_hold(survey->code, instruction_at(survey, node)->address))
			return true;
	}
	return false;
}

/*
 * A loop of the copy's own may have been unrolled too. It was the caller's if the caller has code
 * between the passes, or a second loop for those that are left over.
 */
void find_repeated_entries(const struct copy *copy, struct arena *arena, u64_vector *entries)
{
	__attribute__((cleanup(survey_deinit))) struct survey survey;
	const struct work *first = NULL, *previous = NULL;

	survey_init(&survey, copy->body, &copy->ranges);
	if (!survey.works.count || !is_done_more_than(&survey, survey.works.items,
						      survey.works.items + survey.works.count, 1))
		return;
	vector_for_each(work, &survey.works) {
		if (!first && instruction_at(&survey, work->node)->address >= copy->instance.entry)
			first = work;
	}
	vector_for_each(work, &survey.works) {
		if (!first || work->kind != first->kind || (previous && work->row == previous->row))
			continue;
		if (work->row != first->row && ranges_hold(&copy->ranges, work->row->address) &&
		    (!previous || survey.loops.count > 1 ||
		     has_other_code_between(&survey, previous->node, work->node)))
			vector_push(arena, entries, work->row->address);
		previous = work;
	}
}

static size_t count_between(const u64_vector *sites, uint64_t first, uint64_t last)
{
	size_t count = 0;

	vector_for_each(site, sites)
		count += first <= *site && *site <= last;
	return count;
}

static size_t sites_in(const struct survey *survey, const u64_vector *sites, uint32_t loop)
{
	const struct decoded_instruction *turn = instruction_at(survey, loop);

	return count_between(sites, turn->target, turn->address);
}

static uint32_t widest_access(const struct survey *survey, uint32_t loop)
{
	uint32_t widest = 0;

	vector_for_each(work, &survey->works) {
		if (work->loop == loop)
			widest = LARGER(widest, work->access_size);
	}
	return widest;
}

/* Scalar code then does the elements that are left over. */
static bool is_vectorized(const struct survey *survey, uint32_t loop)
{
	const uint32_t widest = widest_access(survey, loop);

	vector_for_each(work, &survey->works) {
		if (widest >= VECTOR_SIZE && work->loop != loop && work->access_size &&
		    widest_access(survey, work->loop) < VECTOR_SIZE)
			return true;
	}
	return false;
}

/* A loop that is followed by another with the same work does more passes in a turn than that. */
static bool has_as_many_as_remainder(const struct survey *survey, const u64_vector *sites,
				     uint32_t loop)
{
	vector_for_each(other, &survey->loops) {
		if (instruction_at(survey, *other)->target >
			    instruction_at(survey, loop)->address &&
		    sites_in(survey, sites, loop) <= sites_in(survey, sites, *other) &&
		    leads_to(survey, loop, *other))
			return true;
	}
	return false;
}

static bool joins_next(const struct survey *survey, uint32_t node)
{
	return graph_successor(survey->graph, node) == node + 1 &&
	       survey->graph->nodes[node + 1].first_jump == NO_FLOW_NODE;
}

/* Whether some basic block does the work more often than it has sites. */
static bool has_crowded_block(struct survey *survey, const u64_vector *sites)
{
	const struct work *all_end = survey->works.items + survey->works.count;

	for (const struct work *work = survey->works.items, *end; work < all_end; work = end) {
		uint32_t first = work->node, last = work->node;

		while (first && joins_next(survey, first - 1))
			first--;
		while (joins_next(survey, last))
			last++;
		for (end = work; end < all_end && end->node <= last;)
			end++;

		const size_t count = count_between(sites, instruction_at(survey, first)->address,
						   instruction_at(survey, last)->address);

		if (is_done_more_than(
			    survey, work, end,
			    LARGER(count, work->loop == NO_FLOW_NODE ? MOST_BY_CHANCE : 1)))
			return true;
	}
	return false;
}

static bool is_innermost(const struct survey *survey, uint32_t loop)
{
	vector_for_each(turn, &survey->turns) {
		if (*turn != loop &&
		    instruction_at(survey, *turn)->address >=
			    instruction_at(survey, loop)->target &&
		    instruction_at(survey, *turn)->target <= instruction_at(survey, loop)->address)
			return false;
	}
	return true;
}

/* Only innermost loops are unrolled or vectorized. */
bool has_passes_without_site(struct body *body, const range_vector *code, const u64_vector *sites)
{
	if (!body_is_rearranged(body))
		return false;

	__attribute__((cleanup(survey_deinit))) struct survey survey;
	const bool lacks_marks = body->unit->is_from_clang;

	survey_init(&survey, body, code);
	if (survey.has_own_loop || !survey.works.count)
		return false;
	vector_for_each(loop, &survey.loops) {
		if (is_innermost(&survey, *loop) &&
		    (is_vectorized(&survey, *loop) ||
		     (lacks_marks && (!sites_in(&survey, sites, *loop) ||
				      has_as_many_as_remainder(&survey, sites, *loop)))))
			return true;
	}
	return lacks_marks && has_crowded_block(&survey, sites);
}
