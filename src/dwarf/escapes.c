#include "dwarf/escapes.h"

#include "arch/architecture.h"
#include "dwarf/callees.h"
#include "dwarf/die.h"
#include "dwarf/types.h"
#include "dwarf/uses.h"

enum {
	MAX_CALL_DEPTH = 3
};

struct based_address register_at_call(const struct direct_call *call, uint64_t number)
{
	return body_based_address(call->body, call->node,
				  &(struct expr){EXPR_REGISTER, .number = number});
}

bool body_leaves_at(struct body *body, uint32_t node)
{
	const struct decoded_instruction *instruction = &body_graph(body)->nodes[node].instruction;

	return instruction->flow == FLOW_JUMP && instruction->target &&
	       graph_node_at(body_graph(body), instruction->target) == NO_FLOW_NODE;
}

static bool stores_register(struct body *body, uint32_t node, uint64_t number)
{
	const struct instruction_use *use = &body_uses(body)[node];

	return (use->read & ~use->bases) >> number & 1 && body_access(body, node)->writes &&
	       body_access(body, node)->at.kind != BASE_FRAME;
}

struct register_search {
	struct body *body;
	uint64_t number;
};

static enum search_step find_earlier_call(uint32_t before, uint32_t node, void *context)
{
	const struct register_search *search = context;
	const struct decoded_instruction *instruction =
		&body_graph(search->body)->nodes[before].instruction;

	(void)node;
	if (instruction->is_call &&
	    !arch->code->is_tracing_call(NULL, instruction->address -
						       body_root(search->body)->instance.entry))
		return SEARCH_FOUND;
	return body_uses(search->body)[before].written >> search->number & 1 ? SEARCH_NO_FURTHER
									     : SEARCH_ON;
}

/* How many of the general registers for arguments it can take at most. */
static uint32_t count_argument_words(struct debug_info *info, const struct die *function)
{
	uint32_t count = arch->registers->result_address == arch->registers->arguments[0] &&
			 type_size(die_type(info, function)) > 2 * WORD_SIZE;
	struct die child;

	for_each_child(child, function) {
		if (die_tag(&child) == DW_TAG_unspecified_parameters)
			return arch->registers->argument_count;
		if (die_tag(&child) != DW_TAG_formal_parameter)
			continue;

		const struct type *type = type_strip(die_type(info, &child));

		if (type->kind != TYPE_FLOAT)
			count += type_size(type) > WORD_SIZE ? 2 : 1;
	}
	return count;
}

/* A register may hold a pointer that is left over, as each does at the function's first call. */
static bool is_argument(const struct direct_call *call, uint64_t number, bool is_set)
{
	struct die function;

	if (!find_called_function(call->body, call->node, &function))
		return is_set;

	const uint32_t count = count_argument_words(body_info(call->body), &function);

	/* gcc's built-in functions and those in assembly are described with no parameters. */
	if (!count && !die_flag(&function, DW_AT_prototyped))
		return is_set;
	return memchr(arch->registers->arguments, (int)number,
		      SMALLER(count, arch->registers->argument_count));
}

bool goes_to_stranger(const struct direct_call *call, uint64_t number)
{
	const struct decoded_instruction *instruction =
		&body_graph(call->body)->nodes[call->node].instruction;

	if (instruction_reach(call->body, instruction) < CALLEE_IS_IMPORTED)
		return false;

	const unsigned int ends =
		body_search_back(call->body, instruction->address, find_earlier_call,
				 &(struct register_search){call->body, number});

	return !(ends & SEARCH_HAS_FOUND) &&
	       is_argument(call, number, !(ends & SEARCH_HAS_REACHED_ENTRY));
}

static bool may_keep_argument(const struct direct_call *call, uint64_t number, unsigned int depth);

/* Whether the instruction stores what a register had at the entry, or gives it to be kept. */
static bool hands_on(const struct direct_call *at, uint64_t passed, unsigned int depth)
{
	const struct decoded_instruction *instruction =
		&body_graph(at->body)->nodes[at->node].instruction;
	const bool is_call = instruction->is_call || body_leaves_at(at->body, at->node);

	for (uint32_t i = 0;
	     i < (is_call ? arch->registers->argument_count : arch->registers->instruction_pointer);
	     i++) {
		const uint64_t number = is_call ? arch->registers->arguments[i] : i;

		if (!is_call && !stores_register(at->body, at->node, number))
			continue;

		const struct based_address value = register_at_call(at, number);

		if (value.kind == BASE_PASSED && value.id == passed &&
		    (!is_call || may_keep_argument(at, number, depth)))
			return true;
	}
	return false;
}

static bool may_keep_argument(const struct direct_call *call, uint64_t number, unsigned int depth)
{
	const struct decoded_instruction *instruction =
		&body_graph(call->body)->nodes[call->node].instruction;
	struct body *callee =
		depth < MAX_CALL_DEPTH ? instruction_callee(call->body, instruction) : NULL;

	if (!callee)
		return goes_to_stranger(call, number);

	struct debug_info *info = body_info(callee);
	const uint64_t key[] = {(uintptr_t)callee, number, depth};
	const bool *known = table_get(&info->kept_arguments, key, sizeof(key));
	bool is_kept = known && *known;

	for (uint32_t node = 0; !known && !is_kept && node < body_graph(callee)->count; node++)
		is_kept = hands_on(&(struct direct_call){callee, node}, number, depth + 1);
	if (!known)
		*table_slot(&info->arena, &info->kept_arguments, key, sizeof(key)) =
			arena_copy(&info->arena, &is_kept, sizeof(is_kept));
	return is_kept;
}

bool callee_may_keep(const struct direct_call *call, uint64_t number)
{
	return may_keep_argument(call, number, 0);
}
