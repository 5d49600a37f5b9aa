#include "dwarf/moved_stores.h"

#include "dwarf/lost_stores.h"

/* Whether a statement of that line starts at the node, and has run or is yet to. */
static bool starts_at(const struct store_inquiry *inquiry, struct source_place place, uint32_t node,
		      bool is_past)
{
	for_each_statement_at(statement, inquiry->statements, address_at(inquiry, node)) {
		if (statement_is_at(statement, place) && has_run(inquiry, statement) == is_past)
			return true;
	}
	return false;
}

static enum search_step find_start(uint32_t before, uint32_t node, void *context)
{
	const struct store_inquiry *inquiry = context;

	if (node <= before)
		return SEARCH_NO_FURTHER;
	return starts_at(inquiry, inquiry->sought, before, true) ? SEARCH_FOUND : SEARCH_ON;
}

static bool has_begun(struct store_inquiry *inquiry, struct source_place place)
{
	inquiry->sought = place;
	return starts_at(inquiry, place, inquiry->node, true) ||
	       body_search_back(inquiry->body, inquiry->address, find_start, inquiry) &
		       SEARCH_HAS_FOUND;
}

/* Between a store and the last mark of its line, that line's last store or another's call. */
static enum search_step find_other_pass(uint32_t before, uint32_t node, void *context)
{
	struct store_inquiry *inquiry = context;

	if (node <= before)
		return SEARCH_NO_FURTHER;
	if (before < inquiry->store &&
	    (place_is_on_line(body_place_at(inquiry->body, before), inquiry->sought)
		     ? effect_at(inquiry, before) == MEMORY_IS_STORED
		     : inquiry->graph->nodes[before].instruction.is_call))
		return SEARCH_FOUND;
	return starts_at(inquiry, inquiry->sought, before, true) ? SEARCH_NO_FURTHER : SEARCH_ON;
}

/*
 * The step of a loop follows the stores of later lines too. Its line has then begun before, and gcc
 * has marked those lines as begun as well.
 */
static bool is_of_last_pass(struct store_inquiry *inquiry, uint32_t store)
{
	if (!has_begun(inquiry, inquiry->place))
		return false;
	inquiry->store = store;
	if (!body_leads_to(inquiry->body, inquiry->node, store))
		return false;
	return !inquiry->has_marks ||
	       (has_begun(inquiry, body_place_at(inquiry->body, store)) &&
		(starts_at(inquiry, inquiry->sought, inquiry->node, true) ||
		 !(body_search_back(inquiry->body, inquiry->address, find_other_pass, inquiry) &
		   SEARCH_HAS_FOUND)));
}

static enum search_step find_way_around(uint32_t before, uint32_t node, void *context)
{
	const struct store_inquiry *inquiry = context;

	(void)node;
	return starts_at(inquiry, inquiry->sought, before, true) ||
			       starts_at(inquiry, inquiry->sought, before, false)
		       ? SEARCH_NO_FURTHER
		       : SEARCH_ON;
}

/*
 * One that the compiler has made of several, or has taken out of a loop, has no line of its own.
 * gcc then leaves it under the last mark, or gives it the line of one of the ways to it. A mark
 * at a call may have strayed as well.
 */
static bool is_doubtful_store(struct store_inquiry *inquiry, uint32_t node)
{
	const uint64_t address = address_at(inquiry, node);

	inquiry->sought = body_place_at(inquiry->body, node);
	if (!inquiry->sought.line)
		return true;
	for (uint32_t at = node; at < inquiry->node; at++) {
		if (graph_successor(inquiry->graph, at) != at + 1)
			return false;
	}
	if (body_access(inquiry->body, node)->size > inquiry->memory.size)
		return true;
	return inquiry->has_marks &&
	       (body_row_at(inquiry->body, address)->is_statement ||
		inquiry->graph->nodes[inquiry->node].instruction.is_call ||
		(find_way_around(node, node, inquiry) == SEARCH_ON &&
		 body_search_back(inquiry->body, address, find_way_around, inquiry) &
			 SEARCH_HAS_REACHED_ENTRY));
}

static bool is_placed_call(struct store_inquiry *inquiry, uint32_t node)
{
	return !inquiry->is_at_call && inquiry->graph->nodes[node].instruction.is_call &&
	       body_place_at(inquiry->body, node).line;
}

/* A jump back starts another pass of a loop, unless it ends an inlined function. */
static bool is_turn(struct store_inquiry *inquiry, uint32_t before, uint32_t node)
{
	if (node > before || inquiry->place.line == PAST_LAST_LINE)
		return false;

	const struct source_place from = body_place_at(inquiry->body, before);

	return from.copy == inquiry->place.copy || !place_is_on_line(from, inquiry->place);
}

/* gcc gives the store of an inlined function's result the line of its return. */
static bool may_store_result(const struct store_inquiry *inquiry, struct source_place store)
{
	const struct copy *copy = inquiry->place.copy;
	uint32_t last_line = 0;

	if (inquiry->place.line != PAST_LAST_LINE || !result_may_be_lost(copy, copy->parent))
		return false;
	vector_for_each(statement, &inquiry->statements->all) {
		if (statement->owner == copy)
			last_line = LARGER(last_line, statement->row.line);
	}
	return store.line == last_line;
}

static enum search_step find_early_store(uint32_t before, uint32_t node, void *context)
{
	struct store_inquiry *inquiry = context;
	const enum memory_effect effect = effect_at(inquiry, before);

	if (is_turn(inquiry, before, node) || ++inquiry->reach > MAX_REACH)
		return SEARCH_NO_FURTHER;
	if (effect < MEMORY_IS_STORED_IN_PART)
		return SEARCH_ON;

	const struct source_place store = body_place_at(inquiry->body, before);

	if (!is_store(effect)) {
		if (is_placed_call(inquiry, before) && place_comes_before(inquiry->place, store) &&
		    !has_begun(inquiry, inquiry->place) &&
		    !body_leads_to(inquiry->body, inquiry->node, before))
			return SEARCH_FOUND;
		return settles(effect) ? SEARCH_NO_FURTHER : SEARCH_ON;
	}
	if (may_store_result(inquiry, store))
		return SEARCH_FOUND;
	if ((inquiry->is_at_call ? place_comes_before(inquiry->place, store)
				 : !place_comes_before(store, inquiry->place)) &&
	    !is_of_last_pass(inquiry, before))
		return SEARCH_FOUND;
	inquiry->has_doubtful_store |= is_doubtful_store(inquiry, before);
	return settles(effect) ? SEARCH_NO_FURTHER : SEARCH_ON;
}

bool inquiry_has_early_store(struct store_inquiry *inquiry)
{
	return body_search_back(inquiry->body, inquiry->address, find_early_store, inquiry) &
	       SEARCH_HAS_FOUND;
}

/* A line that begins anew, as the step of a loop does, is no earlier line. */
static bool is_late_store(const struct store_inquiry *inquiry, uint32_t node)
{
	const struct source_place store = body_place_at(inquiry->body, node);
	uint32_t last = node;

	while (graph_successor(inquiry->graph, last) == last + 1 && last - node < MAX_REACH &&
	       !inquiry->graph->nodes[last].instruction.is_call)
		last++;
	for (uint32_t at = inquiry->node; inquiry->has_marks && at <= last; at++) {
		if (starts_at(inquiry, store, at, false))
			return false;
	}
	return place_comes_before(store, inquiry->place) &&
	       (store.line || inquiry->address != body_root(inquiry->body)->instance.entry);
}

/*
 * LLVM may put some of a statement's code before the calls of earlier ones, and the rest after. So
 * may gcc, with an inlined function that has lost its mark.
 */
static bool is_late_call(struct store_inquiry *inquiry, uint32_t node)
{
	if ((inquiry->has_marks && !inquiry->is_at_edge) || !is_placed_call(inquiry, node) ||
	    !place_comes_before(body_place_at(inquiry->body, node), inquiry->place))
		return false;
	vector_for_each(statement, &inquiry->statements->all) {
		if ((inquiry->is_at_edge ? statement->owner == inquiry->place.copy
					 : statement_is_at(statement, inquiry->place)) &&
		    statement->row.address > address_at(inquiry, node))
			return true;
	}
	return !has_begun(inquiry, body_place_at(inquiry->body, node));
}

bool inquiry_is_late_store(struct store_inquiry *inquiry, uint32_t node)
{
	const enum memory_effect effect = effect_at(inquiry, node);

	return is_store(effect)
		       ? is_late_store(inquiry, node)
		       : effect >= MEMORY_IS_STORED_BY_CALLEE && is_late_call(inquiry, node);
}
