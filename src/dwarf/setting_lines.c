#include "dwarf/setting_lines.h"

#include "arch/architecture.h"
#include "dwarf/source_place.h"
#include "dwarf/uses.h"

struct setter_search {
	struct body *body;
	struct source_place place;
	uint64_t number;
	uint32_t point;
};

static struct setter_search search_at(const struct eval_context *context, uint64_t number,
				      uint32_t line)
{
	struct body *body = context->copy->body;

	return (struct setter_search){body,
				      {context->copy, line},
				      number,
				      graph_node_at(body_graph(body), context->address)};
}

static bool sets_register(const struct setter_search *search, uint32_t node)
{
	const uint64_t set = body_graph(search->body)->nodes[node].instruction.is_call
				     ? ~arch->registers->preserved
				     : body_uses(search->body)[node].written;

	return search->number < arch->registers->instruction_pointer && set >> search->number & 1;
}

static enum search_step find_other_setter(uint32_t before, uint32_t node, void *context)
{
	const struct setter_search *search = context;

	(void)node;
	if (!sets_register(search, before))
		return SEARCH_ON;
	return place_is_on_line(body_place_at(search->body, before), search->place)
		       ? SEARCH_NO_FURTHER
		       : SEARCH_FOUND;
}

bool register_is_set_by_line(const struct eval_context *context, uint64_t number, uint32_t line)
{
	struct setter_search search = search_at(context, number, line);

	return !body_search_back(search.body, context->address, find_other_setter, &search);
}

/* In a loop, a later line has also run in the last pass. */
static bool is_of_later_line(struct setter_search *search, uint32_t node)
{
	return place_comes_before(search->place, body_place_at(search->body, node)) &&
	       !body_leads_to(search->body, search->point, node);
}

static enum search_step find_later_call(uint32_t before, uint32_t node, void *context)
{
	struct setter_search *search = context;

	(void)node;
	if (!body_graph(search->body)->nodes[before].instruction.is_call)
		return SEARCH_ON;
	return is_of_later_line(search, before) ? SEARCH_FOUND : SEARCH_NO_FURTHER;
}

static enum search_step find_later_setter(uint32_t before, uint32_t node, void *context)
{
	struct setter_search *search = context;

	(void)node;
	if (!sets_register(search, before))
		return SEARCH_ON;
	return is_of_later_line(search, before) ? SEARCH_FOUND : SEARCH_NO_FURTHER;
}

bool location_is_set_past_line(const struct eval_context *context, const struct location *location,
			       uint32_t line)
{
	vector_for_each(piece, &location->pieces) {
		if (location_is_set_past_line(context, &piece->location, line))
			return true;
	}
	if (!context->copy->body->unit->is_from_clang || location->kind != LOCATION_VALUE ||
	    location->expr->kind != EXPR_REGISTER)
		return false;

	struct setter_search search = search_at(context, location->expr->number, line);

	return body_search_back(search.body, context->address, find_later_call, &search) &
		       SEARCH_HAS_FOUND &&
	       body_search_back(search.body, context->address, find_later_setter, &search) &
		       SEARCH_HAS_FOUND;
}
