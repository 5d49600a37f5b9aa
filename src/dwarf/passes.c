#include "dwarf/passes.h"

#include "dwarf/statements.h"
#include "dwarf/work.h"

enum {
	VECTOR_SIZE = 16,
	MOST_BY_CHANCE = 2, /* outside a loop, work that is done so often may still be one pass */
};

static size_t count_between(const u64_vector *sites, uint64_t first, uint64_t last)
{
	size_t count = 0;

	vector_for_each(site, sites)
		count += first <= *site && *site <= last;
	return count;
}

static size_t sites_in(const struct work_survey *survey, const u64_vector *sites, uint32_t loop)
{
	const struct decoded_instruction *turn = survey_instruction(survey, loop);

	return count_between(sites, turn->target, turn->address);
}

static uint32_t widest_access(const struct work_survey *survey, uint32_t loop)
{
	uint32_t widest = 0;

	vector_for_each(work, &survey->works) {
		if (work->loop == loop)
			widest = LARGER(widest, work->access_size);
	}
	return widest;
}

/* Scalar code then does the elements that are left over. */
static bool is_vectorized(const struct work_survey *survey, uint32_t loop)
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
static bool has_as_many_as_remainder(const struct work_survey *survey, const u64_vector *sites,
				     uint32_t loop)
{
	vector_for_each(other, &survey->loops) {
		if (survey_instruction(survey, *other)->target >
			    survey_instruction(survey, loop)->address &&
		    sites_in(survey, sites, loop) <= sites_in(survey, sites, *other) &&
		    survey_leads_to(survey, loop, *other))
			return true;
	}
	return false;
}

static bool joins_next(const struct work_survey *survey, uint32_t node)
{
	return graph_successor(survey->graph, node) == node + 1 &&
	       survey->graph->nodes[node + 1].first_jump == NO_FLOW_NODE;
}

/* Whether some basic block does the work more often than it has sites. */
static bool has_crowded_block(struct work_survey *survey, const u64_vector *sites)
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

		const size_t count =
			count_between(sites, survey_instruction(survey, first)->address,
				      survey_instruction(survey, last)->address);

		if (survey_has_more_than(
			    survey, work, end,
			    LARGER(count, work->loop == NO_FLOW_NODE ? MOST_BY_CHANCE : 1)))
			return true;
	}
	return false;
}

static bool is_innermost(const struct work_survey *survey, uint32_t loop)
{
	vector_for_each(turn, &survey->turns) {
		if (*turn != loop &&
		    survey_instruction(survey, *turn)->address >=
			    survey_instruction(survey, loop)->target &&
		    survey_instruction(survey, *turn)->target <=
			    survey_instruction(survey, loop)->address)
			return false;
	}
	return true;
}

/* Only innermost loops are unrolled or vectorized. */
bool has_passes_without_site(struct body *body, const range_vector *code, const u64_vector *sites,
			     bool may_repeat_itself)
{
	if (!body_is_rearranged(body))
		return false;

	CLEANUP_SURVEY struct work_survey survey;
	const bool lacks_marks = body->unit->is_from_clang;

	work_survey_init(&survey, body, code);
	if (survey.has_own_loop || !survey.works.count)
		return false;
	vector_for_each(loop, &survey.loops) {
		if (is_innermost(&survey, *loop) &&
		    (is_vectorized(&survey, *loop) ||
		     (lacks_marks && (!sites_in(&survey, sites, *loop) ||
				      has_as_many_as_remainder(&survey, sites, *loop)))))
			return true;
	}
	return lacks_marks && !may_repeat_itself && has_crowded_block(&survey, sites);
}
