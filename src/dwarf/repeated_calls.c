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

/* A loop that is unrolled whole leaves a block's variable that is one constant after another. */
static bool has_counter(const struct die *block, bool with_inlined, unsigned int depth)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;
	struct die child;

	for_each_child(child, block) {
		if (die_tag(&child) != DW_TAG_variable) {
			if (depth < MAX_DIE_DEPTH &&
			    (with_inlined || die_tag(&child) == DW_TAG_lexical_block) &&
			    has_counter(&child, with_inlined, depth + 1))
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

bool copy_may_repeat_itself(const struct copy *copy)
{
	if (!copy->body->unit->is_from_clang || has_counter(&copy->die, true, 0))
		return true;
	while ((copy = copy->parent)) {
		if (has_counter(&copy->die, false, 0))
			return false;
	}
	return true;
}

/*
 * Whether a caller does some work about as often as `alike`, in among those. Another inlined call
 * counts only if the repetition is known to be a caller's.
 */
static bool alternates_with_caller(struct work_survey *survey, const struct copy *copy,
				   const work_vector *alike)
{
	const uint32_t first = alike->items[0].node, second = alike->items[1].node;
	const uint32_t from = first - SMALLER(first, second - first);
	const uint32_t to = SMALLER(alike->items[alike->count - 1].node + 2 * (second - first),
				    survey->graph->count);
	const bool takes_any = !copy_may_repeat_itself(copy);

	for (uint32_t node = first + 1; node < second; node++) {
		const struct work_kind *kind = survey_kind_at(survey, node);
		size_t count = 0;

		if (!kind || copy_is_within(kind->copy, copy) ||
		    !(takes_any || copy_is_within(copy, kind->copy)) ||
		    survey_instruction(survey, node)->flow > FLOW_PADDING)
			continue;
		for (uint32_t other = from; other < to; other++)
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
	return alike->count > 1 && !has_counter(&copy->die, true, 0) &&
	       alternates_with_caller(survey, copy, alike);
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
