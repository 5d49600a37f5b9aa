/*
 * LLVM gives all the passes the same rows and one inlined copy. What shows of them is the same work
 * over again: instructions of one kind from one place in the source.
 */
#include "dwarf/passes.h"

#include "dwarf/accesses.h"
#include "dwarf/lists.h"
#include "dwarf/reference.h"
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

typedef VECTOR(struct work) work_vector;

struct survey {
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

/* NULL for an instruction that only moves a register or a constant, or has no line. */
static const struct work_kind *kind_at(struct survey *survey, uint32_t node)
{
	const struct decoded_instruction *instruction = instruction_at(survey, node);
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
static uint32_t element_size(const struct survey *survey, uint32_t node)
{
	const struct machine_step *step = body_first_step(survey->body, node);

	return SMALLER(body_access(survey->body, node)->size,
		       (uint32_t)LARGER(step->to.size, step->from.size));
}

static void add_work(struct survey *survey, uint32_t node)
{
	const uint64_t address = instruction_at(survey, node)->address;
	const uint32_t loop = loop_around(survey, address);

	if (loop != NO_FLOW_NODE && is_own_loop(survey, loop)) {
		survey->has_own_loop = true;
		return;
	}

	const struct work_kind *kind = kind_at(survey, node);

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

static bool is_constant(struct bytes expression)
{
	return expression.size &&
	       (expression.data[0] == DW_OP_consts || expression.data[0] == DW_OP_constu ||
		(expression.data[0] >= DW_OP_lit0 && expression.data[0] <= DW_OP_lit31));
}

static bool has_counter(const struct die *block, unsigned int depth)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;
	struct die child;

	for_each_child(child, block) {
		if (die_tag(&child) != DW_TAG_variable) {
			if (depth < MAX_DIE_DEPTH && has_counter(&child, depth + 1))
				return true;
			continue;
		}
		if (!depth || !location_list_read(&child, DW_AT_location, &scratch, &list))
			continue;
		for (size_t i = 1; i < list.entries.count; i++) {
			const struct bytes last = list.entries.items[i - 1].expression;
			const struct bytes next = list.entries.items[i].expression;

			if (is_constant(last) && is_constant(next) &&
			    (last.size != next.size ||
			     memcmp(last.data, next.data, last.size) != 0))
				return true;
		}
	}
	return false;
}

/* The counter of such a loop is a variable of a block that is one constant after another. */
bool copy_has_unrolled_loop(const struct copy *copy)
{
	return has_counter(&copy->die, 0);
}

/* Whether other code does some work about as often as `alike`, in among those. */
static bool alternates_with_caller(struct survey *survey, const work_vector *alike)
{
	const uint32_t first = alike->items[0].node, second = alike->items[1].node;
	const uint32_t from = first - SMALLER(first, second - first);
	const uint32_t to = SMALLER(alike->items[alike->count - 1].node + 2 * (second - first),
				    survey->graph->count);

	for (uint32_t node = first + 1; node < second; node++) {
		const struct decoded_instruction *instruction = instruction_at(survey, node);
		const struct work_kind *kind = ranges_hold(survey->code, instruction->address) ||
							       instruction->flow > FLOW_PADDING
						       ? NULL
						       : kind_at(survey, node);
		size_t count = 0;

		for (uint32_t other = from; kind && other < to; other++)
			count += kind_at(survey, other) == kind;
		if (count >= LARGER(alike->count - 1, 2))
			return true;
	}
	return false;
}

static size_t count_in_loop(const work_vector *works, uint32_t loop)
{
	size_t count = 0;

	vector_for_each(work, works)
		count += work->loop == loop;
	return count;
}

/*
 * How many of `alike` one call does; 0 if nothing shows that there are several calls, as the copy
 * may repeat its work itself. The passes that a loop leaves over are made one at a time, in a
 * second loop or in none.
 */
static size_t works_in_one_call(struct survey *survey, const struct copy *copy,
				const work_vector *alike)
{
	size_t fewest = alike->count;

	vector_for_each(work, alike)
		fewest = SMALLER(fewest, count_in_loop(alike, work->loop));
	vector_for_each(work, alike) {
		if (count_in_loop(alike, work->loop) % fewest)
			return 0;
	}
	if (fewest < alike->count)
		return fewest;
	for (size_t i = 1; i < alike->count; i++) {
		if (alike->items[i].row == alike->items[i - 1].row)
			return 0;
	}
	return alike->count > 1 && !copy_has_unrolled_loop(copy) &&
	       alternates_with_caller(survey, alike);
}

void find_repeated_entries(const struct copy *copy, struct arena *arena, u64_vector *entries)
{
	__attribute__((cleanup(survey_deinit))) struct survey survey;
	const struct work *first = NULL;
	work_vector alike = {0};

	survey_init(&survey, copy->body, &copy->ranges);
	vector_for_each(work, &survey.works) {
		if (!first && instruction_at(&survey, work->node)->address >= copy->instance.entry)
			first = work;
	}
	if (!first || !is_done_more_than(&survey, survey.works.items,
					 survey.works.items + survey.works.count, 1))
		return;
	vector_for_each(work, &survey.works) {
		if (work->kind == first->kind)
			vector_push(&survey.scratch, &alike, *work);
	}

	const size_t stride = works_in_one_call(&survey, copy, &alike);

	for (size_t i = 0; stride && i < alike.count; i += stride) {
		const struct work *work = &alike.items[i];
		const bool shares_row = i && work->row == work[-1].row;

		if (work->row != first->row && !shares_row &&
		    ranges_hold(&copy->ranges, work->row->address))
			vector_push(arena, entries, work->row->address);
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
bool has_passes_without_site(struct body *body, const range_vector *code, const u64_vector *sites,
			     bool repeats_itself)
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
	return lacks_marks && !repeats_itself && has_crowded_block(&survey, sites);
}
