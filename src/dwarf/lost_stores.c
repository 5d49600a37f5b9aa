#include "dwarf/lost_stores.h"

#include "arch/architecture.h"
#include "dwarf/accesses.h"
#include "dwarf/lists.h"
#include "dwarf/reference.h"
#include "dwarf/uses.h"

/* A line's code, which ends where the next row starts. */
struct stretch {
	uint32_t line;
	struct line_row next;
};

bool body_marks_each_statement(struct body *body)
{
	return body_statements(body)->are_exact && body->unit->language != DW_LANG_Go;
}

/* Whether the line declares a variable of the block, or one takes a new place at its end. */
static bool gives_value(const struct die *block, const struct stretch *stretch, unsigned int depth)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;
	struct die child;

	for_each_child(child, block) {
		const int tag = die_tag(&child);

		if (tag == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH &&
		    gives_value(&child, stretch, depth + 1))
			return true;
		if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter)
			continue;
		if (die_find_number(&child, DW_AT_decl_line) == stretch->line)
			return true;
		if (!location_list_read(&child, DW_AT_location, &scratch, &list) || list.is_single)
			continue;
		vector_for_each(entry, &list.entries) {
			if (entry->start == stretch->next.address &&
			    entry->start_view == stretch->next.view)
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

/* From that node of the statement's code on. */
static bool is_in_vain(const struct statement *statement, uint32_t node)
{
	const struct copy *copy = statement->owner;
	const struct statements *statements = body_statements(copy->body);
	const struct statement *next = statement + 1;
	const uint32_t line = statement->row.line;

	return next < statements->all.items + statements->all.count &&
	       line != copy->instance.function->line && !calls_inlined(copy, line) &&
	       !returns_result(statement) && !has_effect(copy->body, node, line) &&
	       !gives_value(&copy->die, &(struct stretch){line, next->row}, 0);
}

/* The function's opening brace has a row too. */
bool statement_may_have_lost_store(const struct statement *statement)
{
	struct body *body = statement->owner->body;

	return !statement->is_implied &&
	       (body_marks_each_statement(body)
			? statement->row.address != body->described_entry || statement->row.view
			: statement->row.address >= body_statements(body)->prologue_end) &&
	       is_in_vain(statement, graph_node_at(body_graph(body), statement->row.address));
}

bool statement_follows_empty_line(const struct statement *statement)
{
	const struct copy *copy = statement->owner;
	const uint32_t line = statement->row.line - 1;

	if (body_marks_each_statement(copy->body) || line <= copy->instance.function->line ||
	    calls_inlined(copy, line))
		return false;
	vector_for_each(other, &body_statements(copy->body)->all) {
		if (other->owner == copy && other->row.line == line)
			return false;
	}
	return !gives_value(&copy->die, &(struct stretch){.line = line}, 0);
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

bool call_may_have_lost_store(struct body *body, uint32_t node)
{
	const uint64_t address = body_graph(body)->nodes[node].instruction.address;
	const struct statements *statements = body_statements(body);
	const size_t after = statements_search(statements, address + 1);

	return after && is_result_read(body, node) &&
	       is_in_vain(&statements->all.items[after - 1], node + 1);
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
		    statement_may_have_lost_store(statement))
			return true;
	}
	return false;
}
