/*
 * DW_AT_entry_pc names one entry of an inlined copy, and gcc's line table marks each with a row at
 * the function's name. Neither can be taken as it stands:
 *
 * - When gcc unrolls a loop or threads a jump it copies the entry, and only the rows show that.
 * - In a function that a macro defines, rows that mark no entry stand at the name too.
 * - A mark has no instruction of its own. If a loop of the function starts at the next one, every
 *   pass comes by the mark's address.
 * - When gcc starts a copy before the test that guards its call, the mark goes there too.
 * - When gcc peels a pass off the caller's loop, the copy may be left with no mark at all.
 *
 * So each mark is judged by the paths that lead to it: a new call comes from a statement outside
 * the copy. Where the code leaves a doubt the mark stays, which may cost a second event but loses
 * none. If the doubt is about a loop, the instance says so.
 */
#include "dwarf/inlined_entries.h"

#include "dwarf/flow_graph.h"
#include "dwarf/inlined_exits.h"
#include "dwarf/passes.h"
#include "dwarf/reference.h"
#include "dwarf/repeated_calls.h"
#include "dwarf/statements.h"

/* Flags for what the paths back from an instruction reach first. */
enum origin {
	FROM_OUTSIDE = 1, /* a statement outside the copy, or the entry of the body */
	FROM_INSIDE = 2,  /* a statement of the copy, or of a function inlined into it */
	FROM_UNKNOWN = 4, /* an instruction with no known predecessor */
	FROM_ITSELF = 8,  /* with `passes_inside`: the place where the search began */
};

struct path_search {
	const struct copy *copy;
	const struct statements *statements;
	const struct flow_graph *graph;
	bool passes_inside;
	/* Only a caller's statement is outside, and one of any copy of the function is inside. */
	bool is_strict;
};

static bool is_at_name(const struct copy *copy, const struct line_row *row)
{
	const struct function *function = copy->instance.function;
	struct die die = copy->die;

	return row->line == function->line && row->file == function->file && row->column &&
	       row->column == die_find_number(&die, DW_AT_decl_column);
}

/* Rows are given to a function with more certainty than to one of its copies. */
static unsigned int strict_origin(const struct copy *copy, const struct statement *statement)
{
	const bool is_callers = !statement->is_implied && copy_is_within(copy, statement->owner) &&
				statement->row.file == statement->owner->instance.function->file;

	for (const struct copy *owner = statement->owner; owner; owner = owner->parent) {
		if (owner->instance.function == copy->instance.function)
			return FROM_INSIDE;
	}
	return is_callers ? FROM_OUTSIDE : 0;
}

/*
 * The `enum origin` of the last statement at the address whose view is below `view`; 0 if no
 * statement there ends the search.
 */
static unsigned int origin_at(const struct path_search *search, uint64_t address, uint32_t view)
{
	const struct statement *all = search->statements->all.items;

	for (size_t i = statements_search(search->statements, address + 1);
	     i-- > 0 && all[i].row.address == address;) {
		if (search->is_strict && all[i].row.view < view &&
		    strict_origin(search->copy, &all[i]))
			return strict_origin(search->copy, &all[i]);
		if (search->is_strict || all[i].is_implied || all[i].row.view >= view)
			continue;
		/* The rows of one macro cannot be told apart, whichever function was given them. */
		if (!copy_is_within(all[i].owner, search->copy) &&
		    (!is_at_name(search->copy, &all[i].row) ||
		     all[i].owner == body_root(search->copy->body)))
			return FROM_OUTSIDE;
		if (!search->passes_inside)
			return FROM_INSIDE;
	}
	return address == body_root(search->copy->body)->instance.entry ? FROM_OUTSIDE : 0;
}

struct origin_search {
	const struct path_search *paths;
	uint32_t first;
	unsigned int found;
};

static enum search_step note_origin(uint32_t before, uint32_t node, void *context)
{
	struct origin_search *search = context;
	const struct path_search *paths = search->paths;
	unsigned int origin =
		origin_at(paths, paths->graph->nodes[before].instruction.address, VIEW_LAST);

	(void)node;
	if (!origin && before == search->first && paths->passes_inside)
		origin = FROM_ITSELF;
	search->found |= origin;
	return origin ? SEARCH_NO_FURTHER : SEARCH_ON;
}

static unsigned int origins(const struct path_search *paths, uint32_t first, uint32_t view)
{
	const uint64_t address = paths->graph->nodes[first].instruction.address;
	struct origin_search search = {paths, first, origin_at(paths, address, view)};

	if (!search.found && body_search_back(paths->copy->body, address, note_origin, &search) &
				     SEARCH_HAS_LOST_WAY)
		search.found |= FROM_UNKNOWN;
	return search.found;
}

/*
 * Whether the calling line has another inlined call of the same function. No statement lies between
 * two such calls, and their marks look alike.
 */
static bool has_sibling(const struct copy *copy)
{
	vector_for_each(other, &copy->body->copies)
		if (*other != copy && (*other)->parent == copy->parent &&
		    (*other)->instance.function == copy->instance.function &&
		    (*other)->call_line == copy->call_line)
			return true;
	return false;
}

static struct copy *list_extra_entry(struct copy *copy, uint64_t address,
				     const struct line_row *mark, bool may_repeat)
{
	struct copy *extra = arena_copy(&body_info(copy->body)->arena, copy, sizeof(*copy));

	extra->original = copy;
	extra->is_listed = false;
	extra->instance.entry = address;
	extra->instance.may_repeat_entry = may_repeat;
	extra->instance.may_precede_call = false;
	extra->entry_view = mark->view;
	extra->marked_at = mark->address;
	copy_list(extra);
	return extra;
}

static bool is_inner_edge(const struct path_search *search, uint32_t from)
{
	return ranges_hold(&search->copy->ranges, search->graph->nodes[from].instruction.address) &&
	       origins(search, from, VIEW_LAST) == FROM_INSIDE;
}

/* Whether the copy's code jumps back to the instruction, with no statement of its caller between.
 */
static bool is_loop_head(const struct path_search *search, uint32_t node)
{
	CLEANUP_ARENA struct arena scratch = {0};
	flow_node_vector predecessors = {0};

	if (node == NO_FLOW_NODE)
		return false;
	graph_predecessors(search->graph, node, &scratch, &predecessors);
	vector_for_each(before, &predecessors)
		if ((*before >= node || !search->statements->are_exact) &&
		    is_inner_edge(search, *before))
			return true;
	return false;
}

/*
 * If the copy's own code jumps back to the mark, lists in the mark's place each predecessor that is
 * outside that loop. False if there is no such jump, or if such a predecessor is a branch.
 */
static bool list_incoming_edges(const struct path_search *search, struct copy *copy, uint32_t node,
				const struct line_row *mark)
{
	const struct flow_graph *graph = search->graph;
	CLEANUP_ARENA struct arena scratch = {0};
	flow_node_vector predecessors = {0}, outer = {0};

	if (origin_at(search, mark->address, mark->view))
		return false;
	graph_predecessors(graph, node, &scratch, &predecessors);
	if (predecessors.count < 2)
		return false;
	vector_for_each(before, &predecessors) {
		if (is_inner_edge(search, *before))
			continue;
		if (!body_can_probe_before(copy->body, *before, node))
			return false;
		vector_push(&scratch, &outer, *before);
	}
	if (!outer.count || outer.count == predecessors.count)
		return false;
	vector_for_each(before, &outer)
		list_extra_entry(copy, graph->nodes[*before].instruction.address, mark, false);
	return true;
}

static bool is_recorded_entry(const struct copy *copy, const struct line_row *row)
{
	vector_for_each(other, &copy->body->copies)
		if ((*other)->instance.function == copy->instance.function &&
		    (*other)->instance.entry == row->address)
			return true;
	return false;
}

/*
 * Whether some row of the function stands elsewhere than at its name. None does if one macro holds
 * all of the function.
 */
static bool has_other_position(const struct path_search *search)
{
	vector_for_each(statement, &search->statements->all)
		if (statement->owner->instance.function == search->copy->instance.function &&
		    !statement->is_implied && !is_at_name(statement->owner, &statement->row))
			return true;
	return false;
}

/* Whether the row could be from no other function that the same macro defines. */
static bool is_only_claimant(const struct copy *copy, const struct line_row *row)
{
	vector_for_each(other, &copy->body->copies)
		if ((*other)->instance.function != copy->instance.function &&
		    is_at_name(*other, row) && ranges_touch(&(*other)->ranges, row->address))
			return false;
	return ranges_touch(&copy->ranges, row->address);
}

/*
 * Whether a row at the function's name marks a new call. `node` is the row's instruction, or
 * NO_FLOW_NODE if the code is not known.
 */
static bool marks_call(struct path_search search, uint32_t node, const struct line_row *row)
{
	unsigned int found =
		node == NO_FLOW_NODE ? FROM_UNKNOWN : origins(&search, node, row->view);

	if (!has_other_position(&search))
		return found == FROM_OUTSIDE && is_only_claimant(search.copy, row);
	if (found != FROM_INSIDE)
		return true;
	search.passes_inside = true;
	found = origins(&search, node, row->view);
	return has_sibling(search.copy) && !(found & FROM_ITSELF);
}

/* The first branch that runs from the node on, if it decides whether the copy's code comes next. */
static const struct flow_node *deciding_branch(const struct path_search *search, uint32_t node)
{
	const struct flow_graph *graph = search->graph;

	while (node < graph->count && (graph->nodes[node].instruction.flow == FLOW_NEXT ||
				       graph->nodes[node].instruction.flow == FLOW_PADDING))
		node++;
	if (node >= graph->count || graph->nodes[node].instruction.flow != FLOW_BRANCH)
		return NULL;

	const struct decoded_instruction *branch = &graph->nodes[node].instruction;
	const bool leads_in = ranges_hold(&search->copy->ranges, branch->target) ||
			      ranges_hold(&search->copy->ranges, branch->address + branch->size);

	return leads_in && !ranges_hold(&search->copy->ranges, branch->address)
		       ? &graph->nodes[node]
		       : NULL;
}

/* Whether that branch is from a statement that began before the one which calls the copy. */
static bool precedes_its_test(const struct path_search *search, uint32_t node)
{
	const struct copy *copy = search->copy;
	const struct flow_node *branch = copy->parent ? deciding_branch(search, node) : NULL;
	const struct line_row *test =
		branch ? body_row_at(copy->body, branch->instruction.address) : NULL;
	const struct statement *all = search->statements->all.items;
	bool has_passed_call = false;

	if (!test || test->line == copy->call_line)
		return false;
	for (size_t i = statements_search(search->statements, branch->instruction.address + 1);
	     i-- > 0 && all[i].row.address >= copy->instance.entry;) {
		if (all[i].is_implied || all[i].owner != copy->parent)
			continue;
		if (all[i].row.line == test->line && all[i].row.file == test->file)
			return has_passed_call;
		has_passed_call |= all[i].row.line == copy->call_line;
	}
	return false;
}

static void infer_entry(struct copy *copy, uint64_t address, const struct line_row *row)
{
	list_extra_entry(copy, address, row, false)->instance.is_inferred = true;
}

static void list_side_entries(struct copy *copy)
{
	CLEANUP_ARENA struct arena scratch = {0};
	u64_vector entries = {0};

	if (!copy_has_entry_mark(copy))
		inlined_side_entries(&copy->instance, &scratch, &entries);
	vector_for_each(entry, &entries)
		infer_entry(copy, *entry, &(struct line_row){.address = *entry});
}

/* Statements run in the source's order, so one of the copy that follows a caller's starts a call.
 */
static void list_unmarked_entry(struct path_search search, struct copy *copy, uint32_t node,
				const struct line_row *row)
{
	CLEANUP_ARENA struct arena scratch = {0};
	flow_node_vector predecessors = {0};

	search.is_strict = true;

	const unsigned int found = origins(&search, node, row->view);

	if (found == FROM_OUTSIDE)
		infer_entry(copy, row->address, row);
	if (found != (FROM_OUTSIDE | FROM_INSIDE))
		return;
	graph_predecessors(search.graph, node, &scratch, &predecessors);
	vector_for_each(before, &predecessors) {
		if (origins(&search, *before, VIEW_LAST) == FROM_OUTSIDE &&
		    body_can_probe_before(copy->body, *before, node))
			infer_entry(copy, search.graph->nodes[*before].instruction.address, row);
	}
}

void copy_settle_entry(struct copy *copy)
{
	if (copy->parent && copy->ranges.count > 1 && !copy_has_entry_mark(copy))
		copy->instance.entry = inlined_first_entry(&copy->instance);
	copy_skip_alignment(copy);
}

static void list_entries(struct copy *copy)
{
	const struct statements *statements = body_statements(copy->body);
	const struct path_search search = {copy, statements, body_graph(copy->body), false, false};

	copy_settle_entry(copy);

	const struct line_row recorded = {.address = copy->instance.entry,
					  .view = copy->entry_view};
	uint32_t node = graph_node_at(search.graph, recorded.address);

	if (!statements->are_exact || node == NO_FLOW_NODE || !copy_has_entry_mark(copy) ||
	    !list_incoming_edges(&search, copy, node, &recorded)) {
		copy->instance.may_repeat_entry = is_loop_head(&search, node);
		copy->instance.may_precede_call =
			statements->are_exact && precedes_its_test(&search, node);
		copy_list(copy);
	}
	if (!statements->are_exact) {
		list_side_entries(copy);
		return;
	}
	vector_for_each(statement, &statements->all) {
		const struct line_row *row = &statement->row;

		if (statement->owner != copy || statement->is_implied ||
		    is_recorded_entry(copy, row))
			continue;
		node = graph_node_at(search.graph, row->address);
		if (!is_at_name(copy, row) && node != NO_FLOW_NODE && !copy_has_entry_mark(copy) &&
		    ranges_hold(&copy->ranges, row->address))
			list_unmarked_entry(search, copy, node, row);
		if (is_at_name(copy, row) && marks_call(search, node, row) &&
		    (node == NO_FLOW_NODE || !list_incoming_edges(&search, copy, node, row)))
			list_extra_entry(copy, row->address, row, is_loop_head(&search, node));
	}
}

void list_inlined_entries(struct copy *copy)
{
	if (copy->has_listed_entries)
		return;
	copy->has_listed_entries = true;

	CLEANUP_ARENA struct arena scratch = {0};
	const struct function *function = copy->instance.function;
	const size_t first = function->instances.count;
	u64_vector entries = {0};

	list_entries(copy);
	for (size_t i = first; i < function->instances.count; i++)
		vector_push(&scratch, &entries, function->instances.items[i]->entry);
	copy->instance.may_hide_calls = has_passes_without_site(copy->body, &copy->ranges, &entries,
								copy_may_repeat_itself(copy));
}
