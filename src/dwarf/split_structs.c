/*
 * LLVM may lose an assignment to a member, or put it out of its turn. The member is then given as a
 * value that nothing needs, that the code only computes with, or that is another variable's. So a
 * member is sure only while it has the value from its declaration, which the code goes on to use.
 */
#include "dwarf/split_structs.h"

#include "arch/architecture.h"
#include "dwarf/setting_lines.h"
#include "dwarf/uses.h"

/* A node that is yet to be looked at, and a bit for each register that has the value there. */
struct holders {
	uint32_t node, registers;
};

static bool hands_on(struct body *body, struct holders at)
{
	const struct decoded_instruction *instruction =
		&body_graph(body)->nodes[at.node].instruction;
	const struct instruction_use *use = &body_uses(body)[at.node];

	if (instruction->is_call)
		return at.registers & argument_registers();
	if (instruction->is_return)
		return at.registers >> arch->registers->result & 1;
	return instruction->store_size && at.registers & use->read & ~use->bases;
}

static uint32_t holders_after(struct body *body, struct holders at)
{
	const struct instruction_use *use = &body_uses(body)[at.node];
	const bool is_copy = use->set_size && !use->bases && at.registers & use->read;

	if (body_graph(body)->nodes[at.node].instruction.is_call)
		return at.registers & (uint32_t)arch->registers->preserved;
	return (at.registers & ~use->written) | (is_copy ? use->set : 0);
}

/* Whether the code goes on to store, pass or return the value unchanged. */
static bool is_used_as_it_is(struct body *body, struct holders start)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const struct flow_graph *graph = body_graph(body);
	uint32_t *seen = arena_alloc(&scratch, graph->count, sizeof(*seen));
	VECTOR(struct holders) pending = {0};

	vector_push(&scratch, &pending, start);
	while (pending.count) {
		const struct holders at = pending.items[--pending.count];

		if (at.node >= graph->count || !(at.registers & ~seen[at.node]))
			continue;
		seen[at.node] |= at.registers;
		if (hands_on(body, at))
			return true;

		const uint32_t after = holders_after(body, at);
		const uint64_t target = graph->nodes[at.node].instruction.target;

		vector_push(&scratch, &pending,
			    (struct holders){graph_node_at(graph, target), after});
		if (at.node + 1 < graph->count && graph->nodes[at.node + 1].follows_previous)
			vector_push(&scratch, &pending, (struct holders){at.node + 1, after});
	}
	return false;
}

bool split_struct_lacks_word(const struct location *location, uint64_t size)
{
	const uint64_t word = 8 * WORD_SIZE;
	uint64_t next = 0;

	vector_for_each(piece, &location->pieces)
		if (piece->first_bit / word <= next)
			next = (piece->first_bit + piece->bits + word - 1) / word;
	return next * WORD_SIZE < size;
}

static size_t count_claims(const struct location *location, const struct expr *value)
{
	size_t claims = location->kind == LOCATION_VALUE && expr_equal(location->expr, value);

	vector_for_each(piece, &location->pieces)
		claims += count_claims(&piece->location, value);
	return claims;
}

static bool is_sure(const struct eval_context *context, const struct location *member,
		    uint32_t declared, const struct variable *variables, size_t count)
{
	struct body *body = context->copy->body;
	size_t claims = 0;

	if (member->kind != LOCATION_VALUE || member->expr->kind != EXPR_REGISTER ||
	    member->expr->number >= arch->registers->instruction_pointer)
		return false;
	for (size_t i = 0; i < count; i++)
		claims += count_claims(&variables[i].location, member->expr);
	return claims == 1 && register_is_set_by_line(context, member->expr->number, declared) &&
	       is_used_as_it_is(body,
				(struct holders){graph_node_at(body_graph(body), context->address),
						 1U << member->expr->number});
}

void split_structs_check(const struct eval_context *context, struct variable *variables,
			 size_t count)
{
	const struct dwarf_unit *unit = context->copy->body->unit;

	if (!unit->is_from_clang || unit->language == DW_LANG_Rust)
		return;
	for (struct variable *variable = variables; variable < variables + count; variable++) {
		if (variable->kind != VARIABLE_LOCAL || variable->location.kind != LOCATION_PIECES)
			continue;
		/* Where LLVM has lost a member, it may give that one's value for another. */
		variable->may_be_set_later |=
			split_struct_lacks_word(&variable->location, type_size(variable->type));
		vector_for_each(piece, &variable->location.pieces)
			variable->may_be_set_later |= !is_sure(context, &piece->location,
							       variable->line, variables, count);
	}
}
