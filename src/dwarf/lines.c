/* From source lines to the points that run them. */
#include "dwarf/addresses.h"
#include "dwarf/flow_graph.h"
#include "dwarf/inlined_exits.h"
#include "dwarf/points.h"
#include "dwarf/reference.h"
#include "dwarf/runs.h"
#include "elf/search_code.h"

struct line_query {
	const struct function *function;
	const char *file;
	uint32_t first, last;
	struct arena *arena;
	code_point_vector *found;
	/* The last path that was compared with `file`. */
	const char *compared;
	bool did_match;
};

static bool is_wanted_file(struct line_query *query, const struct dwarf_unit *unit,
			   const char *path)
{
	if (query->function)
		return !query->function->file || path == query->function->file;
	if (path != query->compared) {
		query->compared = path;
		query->did_match = unit_path_matches(unit, path, query->file);
	}
	return query->did_match;
}

static bool is_wanted(struct line_query *query, const struct statement *statement)
{
	const struct instance *owner = &statement->owner->instance;
	const struct line_row *row = &statement->row;

	/* A fragment starts at the function's first line again. */
	return row->line >= query->first && row->line <= query->last &&
	       (!query->function || owner->function == query->function) &&
	       !(owner->is_fragment && row->line == owner->function->line) &&
	       is_wanted_file(query, statement->owner->body->unit, row->file);
}

static int compare_groups(const struct statement *a, const struct statement *b)
{
	if (a->row.line != b->row.line)
		return COMPARE(a->row.line, b->row.line);
	if (a->row.file != b->row.file)
		return COMPARE((uintptr_t)a->row.file, (uintptr_t)b->row.file);
	return COMPARE((uintptr_t)copy_host(a->owner)->die.addr,
		       (uintptr_t)copy_host(b->owner)->die.addr);
}

static int compare_statements(const void *left, const void *right)
{
	const struct statement *a = *(const struct statement *const *)left;
	const struct statement *b = *(const struct statement *const *)right;
	int order = compare_groups(a, b);

	return order ? order : COMPARE(a, b);
}

/*
 * The last statements of a block may have no code left. They then share the address of the
 * statement after the block, which stands further left, and to which the paths around it lead.
 */
static bool may_be_skipped(struct body *body, const struct statement *statement,
			   struct arena *arena)
{
	const struct statements *statements = body_statements(body);
	const struct line_row *row = &statement->row;
	flow_node_vector before = {0};
	bool ends_block = false;

	for (const struct statement *next = statement + 1;
	     next < statements->all.items + statements->all.count &&
	     next->row.address == row->address;
	     next++)
		ends_block |= next->owner == statement->owner && next->row.file == row->file &&
			      next->row.is_statement && next->row.line > row->line &&
			      next->row.column && next->row.column < row->column;
	if (!ends_block || !statements->are_exact)
		return false;

	const struct flow_graph *graph = body_graph(body);
	const uint32_t node = graph_node_at(graph, row->address);

	if (node != NO_FLOW_NODE)
		graph_predecessors(graph, node, arena, &before);
	return before.count > 1;
}

static bool has_only_calls(const statement_vector *group)
{
	vector_for_each(statement, group) {
		if (!(*statement)->is_call)
			return false;
	}
	return true;
}

/* LLVM describes all the passes of an unrolled loop as one inlined copy, with one entry. */
static void add_later_calls(struct line_query *query, const struct statement *call,
			    struct arena *scratch)
{
	u64_vector entries = {0};

	vector_for_each(slot, &call->owner->body->copies) {
		const struct copy *copy = *slot;

		if (copy->parent == call->owner && copy->call_line == call->row.line &&
		    copy->ranges.count > 1 && ranges_hold(&copy->ranges, call->row.address))
			inlined_side_entries(&copy->instance, scratch, &entries);
	}
	vector_for_each(entry, &entries) {
		struct line_row row = call->row;

		row.address = *entry;
		if (row.address != call->row.address)
			vector_push(query->arena, query->found, point_of_row(call->owner, &row));
	}
}

static void search_body(struct line_query *query, struct body *body)
{
	const struct statements *statements = body_statements(body);
	CLEANUP_ARENA struct arena scratch = {0};
	statement_vector wanted = {0};

	vector_for_each(statement, &statements->all)
		if (is_wanted(query, statement))
			vector_push(&scratch, &wanted, statement);
	vector_sort(&wanted, compare_statements);
	for (size_t start = 0, end; start < wanted.count; start = end) {
		for (end = start + 1;
		     end < wanted.count && !compare_groups(wanted.items[start], wanted.items[end]);)
			end++;
		statement_vector group = {wanted.items + start, end - start, end - start};
		const bool lacks_rows = body->unit->is_from_clang && has_only_calls(&group);

		keep_starts_of_runs(body, &group);
		if (lacks_rows && group.count)
			add_later_calls(query, group.items[0], &scratch);
		vector_for_each(statement, &group)
			vector_push(query->arena, query->found,
				    point_of_row((*statement)->owner, &(*statement)->row))
				->may_be_skipped = may_be_skipped(body, *statement, &scratch);
	}
}

static void search_function(struct line_query *query)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct table searched = {0};

	vector_for_each(instance, &query->function->instances) {
		struct body *body = copy_of(*instance)->body;
		void **slot = table_slot(&scratch, &searched, &body, sizeof(body));

		if (!*slot)
			search_body(query, body);
		*slot = body;
	}
}

/*
 * Whether the function's rows, calls or declarations have any of the wanted lines. This check costs
 * far less than reading the body.
 */
static bool may_have_lines(struct line_query *query, struct dwarf_unit *unit,
			   struct outline_node *function)
{
	const struct outline *outline = unit->outline;
	const line_row_vector *rows = unit_rows(unit);

	vector_for_each(range, &function->ranges)
		for (size_t i = rows_search(rows, range->start);
		     i < rows->count && rows->items[i].address < range->end; i++)
			if (rows->items[i].line >= query->first &&
			    rows->items[i].line <= query->last &&
			    is_wanted_file(query, unit, rows->items[i].file))
				return true;
	for (struct outline_node *node = function;
	     node < outline->nodes.items + outline->nodes.count && node->die.addr < function->end;
	     node++) {
		uint64_t lines[] = {die_number(&node->die, DW_AT_call_line, 0),
				    die_find_number(&node->die, DW_AT_decl_line)};

		for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
			if (lines[i] >= query->first && lines[i] <= query->last)
				return true;
	}
	return false;
}

static void search_unit(struct line_query *query, struct dwarf_unit *unit)
{
	struct outline *outline = unit_outline(unit);

	query->compared = NULL;
	query->did_match = false;
	vector_for_each(node, &outline->nodes) {
		if (!node->ranges.count || !may_have_lines(query, unit, node))
			continue;
		struct copy *copy = node_copy(unit, node);

		if (copy)
			search_body(query, copy->body);
	}
}

static void search_files(struct debug_info *info, struct line_query *query)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct table searched = {0};
	u64_vector addresses = {0};

	find_code_near_file(info, query->file, &scratch, &addresses);
	vector_for_each(address, &addresses) {
		struct dwarf_unit *unit = has_failed(info) ? NULL : unit_at_address(info, *address);
		void **slot = table_slot(&scratch, &searched, &unit, sizeof(unit));

		if (unit && !*slot)
			search_unit(query, unit);
		*slot = unit;
	}
}

static int compare_points(const void *left, const void *right)
{
	const struct code_point *a = left, *b = right;

	if (a->line != b->line)
		return COMPARE(a->line, b->line);
	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->view, b->view);
}

struct error *debug_info_find_lines(struct debug_info *info, const struct function *function,
				    const char *file, uint32_t first, uint32_t last,
				    struct arena *arena, code_point_vector *found)
{
	struct line_query query = {function, file, first, last, arena, found, NULL, false};
	size_t before = found->count;

	if (function)
		search_function(&query);
	else
		search_files(info, &query);
	if (found->count > before) {
		note_failure(info, search_code_or_fail(info->binary));
		qsort(found->items + before, found->count - before, sizeof(*found->items),
		      compare_points);
	}
	return take_failure(info);
}
