#include "dwarf/repeated_calls.h"

#include "dwarf/lists.h"
#include "dwarf/reference.h"
#include "dwarf/work.h"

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
static bool alternates_with_caller(struct work_survey *survey, const work_vector *alike)
{
	const uint32_t first = alike->items[0].node, second = alike->items[1].node;
	const uint32_t from = first - SMALLER(first, second - first);
	const uint32_t to = SMALLER(alike->items[alike->count - 1].node + 2 * (second - first),
				    survey->graph->count);

	for (uint32_t node = first + 1; node < second; node++) {
		const struct decoded_instruction *instruction = survey_instruction(survey, node);
		const struct work_kind *kind = ranges_hold(survey->code, instruction->address) ||
							       instruction->flow > FLOW_PADDING
						       ? NULL
						       : survey_kind_at(survey, node);
		size_t count = 0;

		for (uint32_t other = from; kind && other < to; other++)
			count += survey_kind_at(survey, other) == kind;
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
static size_t works_in_one_call(struct work_survey *survey, const struct copy *copy,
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
	CLEANUP_SURVEY struct work_survey survey;
	const struct work *first = NULL;
	work_vector alike = {0};

	work_survey_init(&survey, copy->body, &copy->ranges);
	vector_for_each(work, &survey.works) {
		if (!first &&
		    survey_instruction(&survey, work->node)->address >= copy->instance.entry)
			first = work;
	}
	if (!first || !survey_has_more_than(&survey, survey.works.items,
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
