#include "dwarf/source_place.h"

#include "dwarf/flow_graph.h"

struct source_place body_place_at(struct body *body, uint32_t node)
{
	const uint64_t address = body_graph(body)->nodes[node].instruction.address;
	const struct copy *copy = body_copy_at(body, address);
	const struct line_row *row = body_row_at(body, address);

	return (struct source_place){
		copy, row && row->file == copy->instance.function->file ? row->line : 0};
}

static struct source_place place_of_call(const struct copy *copy)
{
	return (struct source_place){copy->parent, copy->call_line};
}

bool place_comes_before(struct source_place a, struct source_place b)
{
	while (a.copy != b.copy) {
		if (a.copy->depth > b.copy->depth) {
			a = place_of_call(a.copy);
			continue;
		}
		/* Arguments, and the calls among them, are computed before the call. */
		if (a.copy->parent == b.copy->parent && a.copy->call_line == b.copy->call_line)
			return a.copy->instance.entry < b.copy->instance.entry;
		b = place_of_call(b.copy);
	}
	return a.line < b.line;
}

bool place_is_on_line(struct source_place inner, struct source_place place)
{
	while (inner.copy->depth > place.copy->depth)
		inner = place_of_call(inner.copy);
	return inner.copy == place.copy && inner.line == place.line;
}

bool statement_is_at(const struct statement *statement, struct source_place place)
{
	return statement->owner == place.copy && statement->row.line == place.line &&
	       !statement->is_implied;
}
