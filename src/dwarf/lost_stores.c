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

/* Whether the line calls an inlined function, and none that has a result to assign. */
static bool only_calls_inlined(const struct copy *copy, uint32_t line)
{
	struct die_attribute type;
	bool calls = false;

	vector_for_each(inner, &copy->body->copies) {
		if ((*inner)->parent != copy || (*inner)->call_line != line)
			continue;
		if (die_find(&(*inner)->die, DW_AT_type, &type))
			return false;
		calls = true;
	}
	return calls;
}

static bool is_called_from(const struct copy *inner, const struct statement *statement)
{
	while (inner->parent && inner->parent != statement->owner)
		inner = inner->parent;
	return inner->parent && inner->call_line == statement->row.line;
}

/* Whether another line of its function begins before that address. */
static bool is_overtaken(const struct statement *statement, uint64_t address)
{
	const struct statements *statements = body_statements(statement->owner->body);

	for (const struct statement *next = statement + 1;
	     next < statements->all.items + statements->all.count && next->row.address <= address;
	     next++) {
		if (next->owner == statement->owner && next->row.line != statement->row.line)
			return true;
	}
	return false;
}

/*
 * Whether the statement stores, branches or calls, in the straight run of code from that node on. A
 * jump that follows other code of its line only closes the block.
 */
static bool has_effect(const struct statement *statement, uint32_t node)
{
	struct body *body = statement->owner->body;

	for (const struct flow_graph *graph = body_graph(body); node < graph->count; node++) {
		const struct decoded_instruction *instruction = &graph->nodes[node].instruction;
		const struct line_row *row = body_row_at(body, instruction->address);
		const struct copy *copy = body_copy_at(body, instruction->address);
		const bool is_own =
			row && row->line == statement->row.line &&
			(copy == statement->owner ||
			 copy->instance.function != statement->owner->instance.function);

		if (instruction->flow == FLOW_JUMP && graph_successor(graph, node) != NO_FLOW_NODE)
			return is_own && instruction->address == statement->row.address;
		if (instruction->flow == FLOW_BRANCH)
			return (is_own || is_called_from(copy, statement)) &&
			       !is_overtaken(statement, instruction->address);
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

/* From that node of its code on. A variable may take a new place for another reason than this. */
static bool is_in_vain(const struct statement *statement, uint32_t node, bool trusts_places)
{
	const struct copy *copy = statement->owner;
	const struct statements *statements = body_statements(copy->body);
	const struct statement *next = statement + 1;
	const uint32_t line = statement->row.line;
	uint32_t earlier = 0;

	for (const struct statement *other = statement;
	     body_marks_each_statement(copy->body) && other-- > statements->all.items &&
	     other->row.line == line && other->owner == copy;)
		earlier += !other->is_implied;
	return next < statements->all.items + statements->all.count &&
	       line != copy->instance.function->line && !only_calls_inlined(copy, line) &&
	       !returns_result(statement) && !has_effect(statement, node) &&
	       !gives_value(&copy->die,
			    &(struct stretch){line, earlier, trusts_places ? &next->row : NULL}, 0);
}

/* The function's opening brace has a row too. */
static bool is_idle(const struct statement *statement, bool trusts_places)
{
	struct body *body = statement->owner->body;

	return !statement->is_implied &&
	       (body_marks_each_statement(body)
			? statement->row.address != body->described_entry || statement->row.view
			: statement->row.address >= body_statements(body)->prologue_end) &&
	       is_in_vain(statement, graph_node_at(body_graph(body), statement->row.address),
			  trusts_places);
}

/* The statement of the copy on the last line before that one, or NULL. */
static const struct statement *last_before(const struct copy *copy, uint32_t line)
{
	const struct statement *last = NULL;

	vector_for_each(other, &body_statements(copy->body)->all) {
		if (other->owner == copy && other->row.line < line &&
		    (!last || other->row.line >= last->row.line))
			last = other;
	}
	return last;
}

/* Whether the first turn that control takes after the statement is a branch of its line. */
static bool is_test(const struct statement *statement)
{
	struct body *body = statement->owner->body;
	const struct flow_graph *graph = body_graph(body);

	for (uint32_t node = graph_node_at(graph, statement->row.address); node < graph->count;
	     node++) {
		const struct decoded_instruction *instruction = &graph->nodes[node].instruction;
		const struct line_row *row = body_row_at(body, instruction->address);

		if (instruction->flow > FLOW_PADDING || instruction->is_conditional_move)
			return row && row->line == statement->row.line &&
			       (instruction->flow == FLOW_BRANCH ||
				instruction->is_conditional_move);
	}
	return false;
}

bool statement_may_have_lost_store(const struct statement *statement)
{
	return is_idle(statement, false);
}

bool statement_follows_lost_block(const struct statement *statement)
{
	const struct statement *last = last_before(statement->owner, statement->row.line);

	return body_marks_each_statement(statement->owner->body) && last &&
	       last->row.line + 2 < statement->row.line && is_test(last);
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

/* A call that is a statement by itself starts in the column of gcc's mark, or of another such call.
 */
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

	if (!after)
		return false;

	const struct statement *statement = &statements->all.items[after - 1];

	return (is_result_read(body, node) || may_be_assigned(statement, node)) &&
	       is_in_vain(statement, node + 1, false);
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

bool constant_may_be_set_later(const struct copy *copy, const struct die *variable, uint32_t line)
{
	const struct die origin = die_origin(variable);
	struct die type;

	if (!die_has(variable, DW_AT_const_value) || !body_marks_each_statement(copy->body) ||
	    !die_reference(&origin, DW_AT_type, &type) || die_tag(&type) == DW_TAG_const_type ||
	    !calls_between(copy, die_find_number(variable, DW_AT_decl_line), line))
		return false;
	vector_for_each(statement, &body_statements(copy->body)->all) {
		if (statement->owner == copy && statement->row.line >= line &&
		    is_idle(statement, true))
			return true;
	}
	return false;
}
