/*
 * A row of the line table does not say which inlined copy it is from, and its address does not
 * settle that: in optimized code a statement often starts at an instruction of some other function.
 * So the row's line picks the function, and only then its address picks among that function's
 * copies.
 */
#include "dwarf/statements.h"

#include "dwarf/flow_graph.h"
#include "dwarf/lists.h"
#include "dwarf/reference.h"

/* A score for how well a copy's code fits the address of a row. The higher score wins the row. */
enum fit {
	FIT_BEFORE_ENTRY = 0,
	FIT_APART = 1,
	FIT_AT_END = 2,
	FIT_INSIDE = 3,
	FIT_AT_ENTRY = 4,
};

struct row_claim {
	uint32_t line; /* where the function starts */
	enum fit fit;
	uint64_t distance;
	struct copy *copy;
};

static enum fit fit_of(const struct copy *copy, const struct line_row *row)
{
	if (copy->parent && copy->instance.entry == row->address)
		return copy->entry_view <= row->view ? FIT_AT_ENTRY : FIT_BEFORE_ENTRY;
	if (ranges_hold(&copy->ranges, row->address))
		return FIT_INSIDE;
	return ranges_touch(&copy->ranges, row->address) ? FIT_AT_END : FIT_APART;
}

static uint64_t distance_to(const struct copy *copy, uint64_t address)
{
	uint64_t entry = copy->instance.entry;
	uint64_t least = address > entry ? address - entry : entry - address;

	vector_for_each(range, &copy->ranges)
		least = SMALLER(least, address >= range->start
					       ? address - SMALLER(address, range->end)
					       : range->start - address);
	return least;
}

static bool is_better(const struct row_claim *a, const struct row_claim *b)
{
	if (a->line != b->line)
		return a->line > b->line;
	if (a->fit != b->fit)
		return a->fit > b->fit;
	if (a->distance != b->distance)
		return a->distance < b->distance;
	if (a->fit == FIT_AT_ENTRY && a->copy->entry_view != b->copy->entry_view)
		return a->copy->entry_view > b->copy->entry_view;
	return a->copy->depth > b->copy->depth;
}

/* A lambda's lines lie among those of the function that defines it. */
static bool may_be_nested(const struct copy *copy)
{
	const char *name = copy->instance.function->name;

	return strstr(name, "::operator()") || copy->body->unit->language == DW_LANG_Rust;
}

/*
 * A macro such as SYSCALL_DEFINE makes wrappers on the line that defines the function which they
 * call. Past that function's entry, rows of this line are the wrappers'.
 */
static struct copy *outside_of_macro(struct copy *copy, const struct line_row *row)
{
	const struct function *function = copy->instance.function;

	if (!copy->parent || row->line != function->line || fit_of(copy, row) == FIT_AT_ENTRY)
		return copy;
	const struct function *caller = copy->parent->instance.function;

	return caller != function && caller->file == function->file &&
			       caller->line == function->line
		       ? copy->parent
		       : copy;
}

static struct copy *find_owner(const struct body *body, const struct line_row *row, bool is_exact)
{
	struct row_claim best = {0};

	/* Without gcc's marks, a row describes the instruction at its address. */
	if (!is_exact)
		return body_copy_at(body, row->address);
	vector_for_each(slot, &body->copies) {
		struct copy *copy = *slot;
		const struct function *function = copy->instance.function;

		if (function->file != row->file || function->line > row->line ||
		    function->line < best.line)
			continue;
		struct row_claim claim = {function->line, fit_of(copy, row),
					  distance_to(copy, row->address), copy};

		if ((claim.fit == FIT_INSIDE || claim.fit == FIT_AT_ENTRY ||
		     !may_be_nested(copy)) &&
		    (!best.copy || is_better(&claim, &best)))
			best = claim;
	}
	return best.copy ? outside_of_macro(best.copy, row) : body_copy_at(body, row->address);
}

static void add_implied(struct debug_info *info, struct statements *statements,
			const struct copy *entered, struct copy *owner, const char *file,
			uint32_t line)
{
	struct line_row row = {
		entered->instance.entry, file, line, entered->entry_view, 0, true, false};

	if (line && !entered->instance.is_fragment)
		vector_push(&info->arena, &statements->all,
			    (struct statement){row, owner, true, owner != entered});
}

static int compare_statements(const void *left, const void *right)
{
	const struct statement *a = left, *b = right;

	if (a->row.address != b->row.address)
		return COMPARE(a->row.address, b->row.address);
	if (a->row.view != b->row.view)
		return COMPARE(a->row.view, b->row.view);
	if (a->owner->depth != b->owner->depth)
		return COMPARE(a->owner->depth, b->owner->depth);
	return COMPARE(b->is_implied, a->is_implied);
}

#define for_each_row_in(row, rows, range)                                                          \
	for (const struct line_row *(row) = (rows)->items + rows_search(rows, (range)->start);     \
	     (row) < (rows)->items + (rows)->count && (row)->address < (range)->end; (row)++)

enum {
	HAS_SLOT = 1,
	HAS_VALUE = 2, /* a variable that is a constant, in a register, or computed */
	IS_SURVEYED = 4,
};

static unsigned int survey_variables(const struct die *block, unsigned int depth)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;
	struct die child;
	unsigned int found = 0;

	for_each_child(child, block) {
		if (depth < MAX_DIE_DEPTH && die_tag(&child) != DW_TAG_subprogram)
			found |= survey_variables(&child, depth + 1);
		if (!location_list_read(&child, DW_AT_location, &scratch, &list))
			continue;
		vector_for_each(entry, &list.entries) {
			const struct bytes code = entry->expression;

			if (code.size &&
			    ((code.data[0] >= DW_OP_reg0 && code.data[0] <= DW_OP_reg31) ||
			     code.data[code.size - 1] == DW_OP_stack_value))
				found |= HAS_VALUE;
			else if (list.is_single)
				found |= HAS_SLOT;
		}
	}
	return found;
}

/*
 * clang marks where the prologue ends. With gcc that is where the second row starts: at the entry
 * itself, if there is no prologue.
 */
static void survey_rows(struct body *body, const line_row_vector *rows,
			struct statements *statements)
{
	struct copy *root = body_root(body);
	uint64_t entry = body->described_entry, second = 0, marked = 0;
	bool starts_twice = false;

	vector_for_each(range, &root->ranges) {
		for_each_row_in(row, rows, range) {
			statements->are_exact |= !row->is_statement || row->view > 1;
			statements->shares_addresses |= row->view > row->is_statement;
			if (!second && row->address > entry)
				second = row->address;
			starts_twice |= row->address == entry && row->view;
			if (!marked && row->ends_prologue)
				marked = row->address;
		}
	}
	if (starts_twice && !statements->are_exact && body->unit->language != DW_LANG_Go)
		second = entry;
	statements->prologue_end = marked ? marked : second ? second : entry;
	statements->are_exact &= !body->unit->is_from_clang;
	statements->is_optimized =
		statements->are_exact || (body->unit->is_from_clang && die_lists_calls(&root->die));
}

static bool is_own_row(const struct body *body, const struct line_row *row)
{
	struct copy *root = body_root(body);

	return row->file == root->instance.function->file && find_owner(body, row, true) == root;
}

static void find_last_line(struct body *body, const line_row_vector *rows,
			   struct statements *statements)
{
	vector_for_each(range, &body_root(body)->ranges)
		for_each_row_in(row, rows, range)
			if (row->line > statements->last_line && is_own_row(body, row))
				statements->last_line = row->line;
}

static void add_rows(struct body *body, const line_row_vector *rows, struct statements *statements)
{
	uint64_t entry = body->described_entry;
	bool is_before_marks = true;

	vector_for_each(range, &body_root(body)->ranges) {
		for_each_row_in(row, rows, range) {
			is_before_marks &=
				!row->is_statement || (row->address == entry && !row->view);
			bool stands_in = statements->are_exact &&
					 (is_before_marks || (row->line == statements->last_line &&
							      is_own_row(body, row)));

			if (!row->line || (!row->is_statement && !stands_in))
				continue;
			struct copy *owner = find_owner(body, row, statements->are_exact);

			vector_push(&body_info(body)->arena, &statements->all,
				    (struct statement){*row, owner, !row->is_statement, false});
		}
	}
}

struct line_entry {
	struct body *body;
	const struct line_row *row;
};

static const struct line_row *row_of_node(struct body *body, uint32_t node)
{
	const struct line_row *row =
		body_row_at(body, body_graph(body)->nodes[node].instruction.address);

	return row && row->line ? row : NULL;
}

static enum search_step find_other_line(uint32_t before, uint32_t node, void *context)
{
	const struct line_entry *entry = context;
	const struct line_row *from = row_of_node(entry->body, before);

	(void)node;
	if (!from)
		return SEARCH_ON;
	return from->line == entry->row->line && from->file == entry->row->file ? SEARCH_NO_FURTHER
										: SEARCH_FOUND;
}

/*
 * Before version 20, LLVM marks a statement only where the line differs from the last one before
 * it in memory. A jump from another line starts one too, also by way of code that has no line.
 */
static void add_jump_targets(struct body *body, struct statements *statements)
{
	const struct flow_graph *graph = body_graph(body);

	for (uint32_t node = 1; node < graph->count; node++) {
		const uint64_t address = graph->nodes[node].instruction.address;
		const struct line_row *row = row_of_node(body, node);

		if (!row || (row->address == address && row->is_statement) ||
		    (graph->nodes[node].first_jump == NO_FLOW_NODE &&
		     row_of_node(body, node - 1)) ||
		    !(body_search_back(body, address, find_other_line,
				       &(struct line_entry){body, row}) &
		      SEARCH_HAS_FOUND))
			continue;

		struct line_row start = {address, row->file, row->line, .column = row->column,
					 .is_statement = true};

		vector_push(&body_info(body)->arena, &statements->all,
			    (struct statement){start, body_copy_at(body, address), false, false});
	}
}

void copy_skip_alignment(struct copy *copy)
{
	if (!copy->parent || !copy->body->unit->is_from_clang)
		return;

	const struct flow_graph *graph = body_graph(copy->body);

	for (uint32_t node = graph_node_at(graph, copy->instance.entry);
	     node != NO_FLOW_NODE && node + 1 < graph->count &&
	     graph->nodes[node].instruction.flow == FLOW_PADDING &&
	     ranges_hold(&copy->ranges, graph->nodes[node + 1].instruction.address);)
		copy->instance.entry = graph->nodes[++node].instruction.address;
}

const struct statements *body_statements(struct body *body)
{
	struct debug_info *info = body_info(body);

	if (body->statements)
		return body->statements;
	struct statements *statements = arena_alloc(&info->arena, 1, sizeof(*statements));
	const line_row_vector *rows = unit_rows(body->unit);

	if (rows->count) {
		survey_rows(body, rows, statements);
		find_last_line(body, rows, statements);
		add_rows(body, rows, statements);
		if (body->unit->is_from_clang)
			add_jump_targets(body, statements);
	}
	vector_for_each(slot, &body->copies) {
		struct copy *copy = *slot;
		const struct function *function = copy->instance.function;

		copy_skip_alignment(copy);
		add_implied(info, statements, copy, copy, function->file, function->line);
		if (copy->parent)
			add_implied(info, statements, copy, copy->parent, copy->call_file,
				    copy->call_line);
	}
	vector_sort(&statements->all, compare_statements);
	body->statements = statements;
	return statements;
}

static unsigned int kinds_of_variables(struct body *body)
{
	body->variable_kinds =
		body->variable_kinds ?: IS_SURVEYED | survey_variables(&body_root(body)->die, 0);
	return body->variable_kinds & (HAS_SLOT | HAS_VALUE);
}

/* Unoptimized code by gcc can pass for optimized, and rustc says nothing either way. */
bool body_is_rearranged(struct body *body)
{
	const struct statements *statements = body_statements(body);

	if (body->unit->language == DW_LANG_Rust)
		return statements->is_optimized ||
		       (unit_rows(body->unit)->count && kinds_of_variables(body) != HAS_SLOT);
	return statements->is_optimized &&
	       (statements->shares_addresses || body->unit->is_from_clang ||
		kinds_of_variables(body) & HAS_VALUE);
}

size_t statements_search(const struct statements *statements, uint64_t address)
{
	size_t low = 0, high = statements->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (statements->all.items[middle].row.address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct line_row *body_row_at(struct body *body, uint64_t address)
{
	const line_row_vector *rows = unit_rows(body->unit);
	size_t after = body_is_padding(body, address)
			       ? SMALLER(rows_search(rows, body->described_entry) + 1, rows->count)
			       : rows_search(rows, address + 1);

	vector_for_each(range, &body_root(body)->ranges)
		if (after && range->start <= rows->items[after - 1].address && address < range->end)
			return &rows->items[after - 1];
	return NULL;
}
