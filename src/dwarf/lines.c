/* From source lines to the points that run them. */
#include "dwarf/addresses.h"
#include "dwarf/flow_graph.h"
#include "dwarf/inlined_entries.h"
#include "dwarf/inlined_exits.h"
#include "dwarf/passes.h"
#include "dwarf/points.h"
#include "dwarf/reference.h"
#include "dwarf/repeated_calls.h"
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

static bool is_called_from(const struct copy *copy, const struct statement *statement)
{
	return copy->parent == statement->owner && copy->call_line == statement->row.line &&
	       copy->call_file == statement->row.file;
}

/*
 * LLVM describes all the passes of an unrolled loop as one inlined copy, with one entry. These are
 * the later entries of that copy, among those that the line calls, which has the most.
 */
static u64_vector later_calls(const struct statement *statement, struct arena *arena)
{
	u64_vector most = {0};

	vector_for_each(copy, &statement->owner->body->copies) {
		u64_vector entries = {0};

		if (!is_called_from(*copy, statement))
			continue;
		copy_settle_entry(*copy);
		inlined_side_entries(&(*copy)->instance, arena, &entries);
		most = entries.count > most.count ? entries : most;
	}
	return most;
}

/* A call that LLVM implies stands at the lowest address of its copy, which may not be the entry. */
static struct line_row settled_row(const struct statement *statement)
{
	struct body *body = statement->owner->body;
	struct line_row row = statement->row;

	vector_for_each(copy, &body->copies) {
		if (statement->is_call && body->unit->is_from_clang &&
		    is_called_from(*copy, statement) &&
		    ranges_hold(&(*copy)->ranges, statement->row.address))
			row.address = (*copy)->instance.entry;
	}
	return row;
}

static range_vector code_of_line(const struct statement *statement, struct arena *arena)
{
	struct body *body = statement->owner->body;
	const line_row_vector *rows = unit_rows(body->unit);
	range_vector code = {0};

	vector_for_each(range, &statement->owner->ranges) {
		for (size_t i = rows_search(rows, range->start);
		     i + 1 < rows->count && rows->items[i].address < range->end; i++) {
			const struct line_row *row = &rows->items[i];

			if (row->line == statement->row.line && row->file == statement->row.file)
				vector_push(
					arena, &code,
					(struct address_range){
						row->address, SMALLER(row[1].address, range->end)});
		}
	}
	vector_for_each(copy, &body->copies) {
		for (size_t i = 0; is_called_from(*copy, statement) && i < (*copy)->ranges.count;
		     i++)
			vector_push(arena, &code, (*copy)->ranges.items[i]);
	}
	return code;
}

static bool call_may_repeat_itself(const struct statement *statement)
{
	vector_for_each(copy, &statement->owner->body->copies) {
		if (is_called_from(*copy, statement) && copy_may_repeat_itself(*copy))
			return true;
	}
	return false;
}

static bool add_once(struct arena *arena, u64_vector *addresses, uint64_t address)
{
	vector_for_each(other, addresses) {
		if (*other == address)
			return false;
	}
	vector_push(arena, addresses, address);
	return true;
}

/* `group` is the statements of one line, as keep_starts_of_runs() takes them. */
static void add_line(struct line_query *query, struct body *body, statement_vector *group)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const size_t before = query->found->count;
	u64_vector sites = {0}, calls = {0};

	keep_starts_of_runs(body, group);
	if (!group->count)
		return;

	const struct statement *first = group->items[0];
	const range_vector code = code_of_line(first, &scratch);

	if (body->unit->is_from_clang)
		calls = later_calls(first, &scratch);
	if (calls.count >= group->count)
		group->count = 1;
	else
		calls.count = 0;
	vector_for_each(statement, group) {
		const struct line_row row = settled_row(*statement);

		if (!add_once(&scratch, &sites, row.address))
			continue;
		vector_push(query->arena, query->found, point_of_row((*statement)->owner, &row))
			->may_be_skipped = may_be_skipped(body, *statement, &scratch);
	}
	vector_for_each(call, &calls) {
		struct line_row row = first->row;

		row.address = *call;
		if (add_once(&scratch, &sites, row.address))
			vector_push(query->arena, query->found, point_of_row(first->owner, &row))
				->is_inferred = true;
	}
	query->found->items[before].may_hide_passes =
		has_passes_without_site(body, &code, &sites, call_may_repeat_itself(first));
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

		add_line(query, body, &group);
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
