#include "dwarf/lost_stores.h"

#include "arch/architecture.h"
#include "dwarf/accesses.h"
#include "dwarf/callees.h"
#include "dwarf/lists.h"
#include "dwarf/reference.h"
#include "dwarf/uses.h"

/* A line's code, which ends where the next row starts. */
struct stretch {
	uint32_t line;
	uint32_t earlier;            /* how many statements of that line come just before */
	const struct line_row *next; /* or NULL if only declarations count */
};

bool body_marks_each_statement(struct body *body)
{
	return body_statements(body)->are_exact && body->unit->language != DW_LANG_Go;
}

/*
 * Whether a variable of the block takes a new place at the stretch's end, or the line declares one
 * for each of its statements. The test of a loop that has been removed is one too many.
 */
static bool gives_value(const struct die *block, struct stretch *stretch, unsigned int depth)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;
	struct die child;

	for_each_child(child, block) {
		const int tag = die_tag(&child);

		if (tag == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH &&
		    (die_has(&child, DW_AT_low_pc) || die_has(&child, DW_AT_ranges)) &&
		    gives_value(&child, stretch, depth + 1))
			return true;
		if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter)
			continue;
		if (die_find_number(&child, DW_AT_decl_line) == stretch->line &&
		    !stretch->earlier--)
			return true;
		if (!stretch->next ||
		    !location_list_read(&child, DW_AT_location, &scratch, &list) || list.is_single)
			continue;
		vector_for_each(entry, &list.entries) {
			if (entry->start == stretch->next->address &&
			    entry->start_view == stretch->next->view)
				return true;
		}
	}
	return false;
}

static bool calls_inlined(const struct copy *copy, uint32_t line)
{
	vector_for_each(inner, &copy->body->copies) {
		if ((*inner)->parent == copy && (*inner)->call_line == line)
			return true;
	}
	return false;
}

/* Whether the line stores, branches or calls, in the straight run of code from that node on. */
static bool has_effect(struct body *body, uint32_t node, uint32_t line)
{
	for (const struct flow_graph *graph = body_graph(body); node < graph->count; node++) {
		const struct decoded_instruction *instruction = &graph->nodes[node].instruction;
		const struct line_row *row = body_row_at(body, instruction->address);
		const bool is_own = row && row->line == line;

		if (instruction->is_call || instruction->flow > FLOW_PADDING)
			return is_own;
		if (is_own && body_access(body, node)->writes)
			return true;
	}
	return false;
}

/* In a function with a result, what comes last is a return statement. */
static bool returns_result(const struct statement *statement)
{
	const struct copy *copy = statement->owner;
	const struct statements *statements = body_statements(copy->body);
	struct die_attribute type;

	if (!die_find(&copy->die, DW_AT_type, &type))
		return false;
	vector_for_each(other, &statements->all) {
		const bool is_brace = !copy->parent && other->row.line == statements->last_line &&
				      body_marks_each_statement(copy->body);

		if (other->owner == copy && other->row.line > statement->row.line && !is_brace)
			return false;
	}
	return true;
}

static uint32_t count_earlier(const struct statement *statement)
{
	struct body *body = statement->owner->body;
	uint32_t earlier = 0;

	for (const struct statement *other = statement;
	     body_marks_each_statement(body) && other-- > body_statements(body)->all.items &&
	     other->row.line == statement->row.line && other->owner == statement->owner;)
		earlier += !other->is_implied;
	return earlier;
}

/* The function's opening brace has a row too. */
static bool is_opening(const struct statement *statement)
{
	struct body *body = statement->owner->body;

	return body_marks_each_statement(body)
		       ? statement->row.address == body->described_entry && !statement->row.view
		       : statement->row.address < body_statements(body)->prologue_end;
}

bool statement_is_in_vain(const struct statement *statement)
{
	const struct copy *copy = statement->owner;
	const struct statements *statements = body_statements(copy->body);
	const struct statement *next = statement + 1;
	const uint32_t line = statement->row.line;

	return !statement->is_implied && !is_opening(statement) &&
	       next < statements->all.items + statements->all.count &&
	       line != copy->instance.function->line && !calls_inlined(copy, line) &&
	       !returns_result(statement) &&
	       !has_effect(copy->body,
			   graph_node_at(body_graph(copy->body), statement->row.address), line) &&
	       !gives_value(&copy->die,
			    &(struct stretch){line, count_earlier(statement), &next->row}, 0);
}

static bool is_called_from(const struct copy *inner, const struct statement *statement)
{
	while (inner->parent && inner->parent != statement->owner)
		inner = inner->parent;
	return inner->parent && inner->call_line == statement->row.line;
}

static bool has_code(const struct statement *statement)
{
	struct body *body = statement->owner->body;
	const struct flow_graph *graph = body_graph(body);

	for (uint32_t node = 0; node < graph->count; node++) {
		const struct line_row *row =
			body_row_at(body, graph->nodes[node].instruction.address);

		if (row && row->line == statement->row.line && row->file == statement->row.file &&
		    !row->is_statement)
			return true;
	}
	return calls_inlined(statement->owner, statement->row.line);
}

/* A constructor sets members before its first statement. */
static bool is_constructor(const struct copy *copy)
{
	struct die class;
	const struct die function = die_declaration(&copy->die);
	const char *name = die_string(&copy->die, DW_AT_name);
	const char *of_class = name && die_enclosing_scope(&function, &class) &&
					       die_tag(&class) != DW_TAG_namespace
				       ? die_string(&class, DW_AT_name)
				       : NULL;

	return of_class && strcspn(name, "<") == strcspn(of_class, "<") &&
	       !strncmp(name, of_class, strcspn(name, "<"));
}

bool statement_may_assign(const struct statement *statement, struct source_place at)
{
	const struct copy *copy = statement->owner, *point = at.copy;

	if (statement->row.line == copy->instance.function->line || is_opening(statement))
		return !copy_is_within(point, copy) || is_constructor(copy);
	if (statement->is_implied || is_called_from(point, statement))
		return false;
	if (at.copy == copy && !copy->parent && at.line == body_statements(copy->body)->last_line &&
	    body_marks_each_statement(copy->body) && returns_result(statement) &&
	    !has_code(statement))
		return false;
	return !body_marks_each_statement(copy->body) || has_code(statement) ||
	       !gives_value(&copy->die,
			    &(struct stretch){statement->row.line, count_earlier(statement), NULL},
			    0);
}

bool statement_is_call(const struct statement *statement)
{
	struct body *body = statement->owner->body;
	const struct flow_graph *graph = body_graph(body);
	const struct statements *statements = body_statements(body);
	uint32_t node = graph_node_at(graph, statement->row.address);

	for (; node < graph->count && !graph->nodes[node].instruction.is_call; node++) {
		if (graph_successor(graph, node) != node + 1)
			return false;
	}
	if (node >= graph->count)
		return false;

	const uint64_t address = graph->nodes[node].instruction.address;
	const struct line_row *row = body_row_at(body, address);
	const struct statement *next = statement + 1;

	return row && row->line == statement->row.line && !call_may_have_lost_store(body, node) &&
	       (next == statements->all.items + statements->all.count ||
		next->row.address > address);
}

bool result_may_be_lost(const struct copy *from, const struct copy *to)
{
	struct die_attribute type;

	for (; from->parent && !copy_is_within(to, from); from = from->parent) {
		if (die_find(&from->die, DW_AT_type, &type))
			return true;
	}
	return false;
}

bool step_may_skip_store(struct source_place from, struct source_place to)
{
	if (from.copy != to.copy || !from.line || to.line < from.line)
		return true;
	for (uint32_t line = from.line + 1; line < to.line; line++) {
		if (!gives_value(&from.copy->die, &(struct stretch){.line = line}, 0))
			return true;
	}
	return false;
}

static bool is_result_read(struct body *body, uint32_t call)
{
	const struct flow_graph *graph = body_graph(body);

	for (uint32_t node = call; graph_successor(graph, node) == node + 1;) {
		const struct instruction_use *use = &body_uses(body)[++node];

		if (use->read >> arch->registers->result & 1)
			return true;
		if (use->written >> arch->registers->result & 1 ||
		    graph->nodes[node].instruction.is_call)
			break;
	}
	return false;
}

static bool has_void_call_at(struct body *body, uint16_t column)
{
	const struct flow_graph *graph = body_graph(body);

	for (uint32_t node = 0; node < graph->count; node++) {
		const struct decoded_instruction *instruction = &graph->nodes[node].instruction;
		const struct line_row *row =
			instruction->is_call ? body_row_at(body, instruction->address) : NULL;

		if (row && row->column == column && call_result_at(body, node) == CALL_IS_VOID)
			return true;
	}
	return false;
}

/* A call that is a statement by itself has the column of gcc's mark, or of another such call. */
static bool may_be_assigned(const struct statement *statement, uint32_t node)
{
	struct body *body = statement->owner->body;
	const struct line_row *row =
		body_row_at(body, body_graph(body)->nodes[node].instruction.address);

	if (call_result_at(body, node) != CALL_HAS_RESULT)
		return false;
	if (!row || !row->column)
		return true;
	if (body_marks_each_statement(body))
		return row->line != statement->row.line || row->column != statement->row.column;
	return row->column > strlen("a=") && !has_void_call_at(body, row->column);
}

bool call_may_have_lost_store(struct body *body, uint32_t node)
{
	const uint64_t address = body_graph(body)->nodes[node].instruction.address;
	const struct statements *statements = body_statements(body);
	const size_t after = statements_search(statements, address + 1);

	return after && (is_result_read(body, node) ||
			 may_be_assigned(&statements->all.items[after - 1], node));
}

/* gcc follows most other values, even into a variable that is never read. */
static bool calls_between(const struct copy *copy, uint64_t first_line, uint32_t end_line)
{
	const struct flow_graph *graph = body_graph(copy->body);

	for (uint32_t node = 0; node < graph->count; node++) {
		const struct decoded_instruction *instruction = &graph->nodes[node].instruction;
		const struct line_row *row =
			instruction->is_call ? body_row_at(copy->body, instruction->address) : NULL;

		if (row && row->line >= first_line && row->line < end_line &&
		    body_copy_at(copy->body, instruction->address) == copy)
			return true;
	}
	return false;
}

/* Alone on its line and with no code, as a dropped assignment is and most empty macros are not. */
static bool is_bare(const struct statement *statement)
{
	return !count_earlier(statement) && statement[1].row.line != statement->row.line &&
	       !has_code(statement);
}

bool constant_may_be_set_later(const struct copy *copy, const struct die *variable, uint32_t line)
{
	const struct die origin = die_origin(variable);
	const uint64_t declared = die_find_number(variable, DW_AT_decl_line);
	struct die type;

	if (!die_has(variable, DW_AT_const_value) || !body_marks_each_statement(copy->body) ||
	    !die_reference(&origin, DW_AT_type, &type) || die_tag(&type) == DW_TAG_const_type ||
	    !calls_between(copy, declared, line))
		return false;

	bool may_be_set = false;

	vector_for_each(statement, &body_statements(copy->body)->all) {
		if (statement->owner != copy || statement->row.line < declared)
			continue;
		if (statement->row.line == declared && declared < line) {
			may_be_set |= !has_code(statement);
		} else if (statement_is_in_vain(statement) &&
			   (statement->row.line >= line || is_bare(statement))) {
			if (may_be_set || statement->row.line >= line)
				return true;
			may_be_set = true;
		}
	}
	return false;
}
