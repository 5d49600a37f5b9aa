#include "dwarf/memory_effects.h"

#include "arch/architecture.h"
#include "dwarf/addresses.h"
#include "dwarf/uses.h"

enum {
	MAX_CALL_DEPTH = 3
};

static bool is_static(struct body *body, uint64_t address)
{
	const struct symbol *symbol = binary_symbol_at(body_info(body)->binary, address);

	return symbol && !symbol->is_global;
}

static struct based_address in_register_at(const struct watched_memory *memory,
					   const struct direct_call *call, uint64_t number)
{
	return body_based_address(call->body, call->node,
				  expr_leaf(memory->arena, EXPR_REGISTER, number));
}

static bool is_in_variable(const struct watched_memory *memory, struct based_address at)
{
	return at.kind == BASE_FRAME && at.offset - memory->variable.offset < memory->variable_size;
}

static bool leaves_function(struct body *body, uint32_t node)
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

/* Whether a callee that nothing is known of gets the register, which is not just left from an
 * earlier call. */
static bool goes_to_stranger(const struct direct_call *call, uint64_t number)
{
	const struct decoded_instruction *instruction =
		&body_graph(call->body)->nodes[call->node].instruction;

	return instruction_reach(call->body, instruction) >= CALLEE_IS_IMPORTED &&
	       !(body_search_back(call->body, instruction->address, find_earlier_call,
				  &(struct register_search){call->body, number}) &
		 SEARCH_HAS_FOUND);
}

static bool may_keep_argument(const struct watched_memory *memory, const struct direct_call *call,
			      uint64_t number, unsigned int depth);

/* Whether the instruction stores, or gives to a callee that may keep it, what a register had at the
 * entry. */
static bool hands_on(const struct watched_memory *memory, const struct direct_call *at,
		     uint64_t passed, unsigned int depth)
{
	const struct decoded_instruction *instruction =
		&body_graph(at->body)->nodes[at->node].instruction;
	const bool is_call = instruction->is_call || leaves_function(at->body, at->node);

	for (uint32_t i = 0;
	     i < (is_call ? arch->registers->argument_count : arch->registers->instruction_pointer);
	     i++) {
		const uint64_t number = is_call ? arch->registers->arguments[i] : i;

		if (!is_call && !stores_register(at->body, at->node, number))
			continue;

		const struct based_address value = in_register_at(memory, at, number);

		if (value.kind == BASE_PASSED && value.id == passed &&
		    (!is_call || may_keep_argument(memory, at, number, depth)))
			return true;
	}
	return false;
}

static bool may_keep_argument(const struct watched_memory *memory, const struct direct_call *call,
			      uint64_t number, unsigned int depth)
{
	const struct decoded_instruction *instruction =
		&body_graph(call->body)->nodes[call->node].instruction;
	struct body *callee =
		depth < MAX_CALL_DEPTH ? instruction_callee(call->body, instruction) : NULL;

	if (!callee)
		return goes_to_stranger(call, number);
	for (uint32_t node = 0; node < body_graph(callee)->count; node++) {
		if (hands_on(memory, &(struct direct_call){callee, node}, number, depth + 1))
			return true;
	}
	return false;
}

/* An address that no call is seen to get may have gone anywhere, as into a struct. */
static void follow_address(struct watched_memory *memory)
{
	const struct flow_graph *graph = body_graph(memory->body);
	const struct instruction_use *uses = body_uses(memory->body);
	uint32_t node = 0;

	while (node < graph->count && uses[node].frame_use != FRAME_UNKNOWN &&
	       (uses[node].frame_use != FRAME_ADDRESSED ||
		!is_in_variable(memory,
				(struct based_address){0, (uint64_t)uses[node].place, BASE_FRAME})))
		node++;
	for (memory->addressed_at = node; node < graph->count; node++) {
		const struct direct_call call = {memory->body, node};

		for (uint32_t i = 0;
		     graph->nodes[node].instruction.is_call && i < arch->registers->argument_count;
		     i++) {
			const uint64_t number = arch->registers->arguments[i];

			if (!is_in_variable(memory, in_register_at(memory, &call, number)))
				continue;
			memory->is_only_lent = !may_keep_argument(memory, &call, number, 0);
			if (!memory->is_only_lent)
				return;
		}
	}
}

void watched_memory_init(struct watched_memory *memory, struct arena *arena)
{
	memory->arena = arena;
	memory->least_reach =
		memory->at.kind == BASE_FIXED && is_static(memory->body, memory->at.offset)
			? CALLEE_IS_OPAQUE
			: CALLEE_IS_IMPORTED;
	memory->effects = arena_alloc(arena, body_graph(memory->body)->count, sizeof(uint8_t));
	if (memory->at.kind != BASE_FRAME)
		return;
	if (memory->variable.kind != BASE_FRAME || !is_in_variable(memory, memory->at)) {
		memory->variable = memory->at;
		memory->variable_size = memory->size;
	}
	follow_address(memory);
}

const struct memory_access *memory_access_at(const struct watched_memory *memory, uint32_t node)
{
	const struct memory_access *access = body_access(memory->body, node);
	const uint64_t distance = access->at.offset - memory->at.offset;

	if (!access->size || access->at.kind != memory->at.kind)
		return NULL;
	if (memory->is_vague)
		return access->writes ? access : NULL;
	return access->at.id == memory->at.id &&
			       (distance < memory->size || -distance < access->size)
		       ? access
		       : NULL;
}

/* False unless that argument of the call points at the memory, or before it. */
static bool find_behind_argument(const struct watched_memory *memory, uint32_t node, uint32_t index,
				 struct based_address *at)
{
	const uint64_t number = arch->registers->arguments[index];
	const struct based_address passed =
		in_register_at(memory, &(struct direct_call){memory->body, node}, number);

	*at = (struct based_address){number, memory->at.offset - passed.offset, BASE_PASSED};
	if (memory->at.kind == BASE_FRAME && !is_in_variable(memory, passed))
		return false;
	return !memory->is_vague && passed.kind == memory->at.kind && passed.id == memory->at.id &&
	       (int64_t)at->offset >= 0;
}

/* A store comes first wherever it is, unless the whole is read before it in the code. */
static enum memory_effect effect_of_function(struct watched_memory *memory)
{
	for (uint32_t node = 0; node < body_graph(memory->body)->count; node++) {
		const struct memory_access *access = memory_access_at(memory, node);
		const enum memory_effect effect = memory_effect_at(memory, node);

		if (effect == MEMORY_IS_NEEDED ||
		    (access && access->reads && access->size >= memory->size))
			return MEMORY_IS_NEEDED;
		if (effect >= MEMORY_IS_STORED_IN_PART && effect <= MEMORY_IS_STORED_BY_CALLEE)
			return MEMORY_IS_STORED_BY_CALLEE;
	}
	return MEMORY_IS_SPARED;
}

static enum memory_effect effect_in_callee(const struct watched_memory *memory, struct body *callee,
					   struct based_address at)
{
	struct watched_memory inner = {callee, at, memory->size, memory->is_vague,
				       .depth = memory->depth + 1};

	watched_memory_init(&inner, memory->arena);
	inner.least_reach = memory->least_reach;
	inner.is_only_lent = memory->is_only_lent;
	return effect_of_function(&inner);
}

static enum memory_effect effect_of_call(const struct watched_memory *memory, uint32_t node)
{
	const struct decoded_instruction *call = &body_graph(memory->body)->nodes[node].instruction;
	const enum callee_reach reach = instruction_reach(memory->body, call);
	struct based_address at;

	if (reach == CALLEE_IS_STACK_CHECK)
		return MEMORY_IS_ABANDONED;
	if (node < memory->addressed_at)
		return MEMORY_IS_SPARED;
	if (reach >= memory->least_reach && !memory->is_only_lent)
		return MEMORY_IS_NEEDED;
	if (reach == CALLEE_FILLS_ARGUMENT && find_behind_argument(memory, node, 0, &at))
		return MEMORY_IS_STORED_BY_CALLEE;

	struct body *callee =
		memory->depth < MAX_CALL_DEPTH ? instruction_callee(memory->body, call) : NULL;
	enum memory_effect effect = callee && (memory->at.kind == BASE_FIXED || memory->is_vague)
					    ? effect_in_callee(memory, callee, memory->at)
					    : MEMORY_IS_SPARED;

	for (uint32_t i = 0; effect == MEMORY_IS_SPARED && i < arch->registers->argument_count;
	     i++) {
		if (!find_behind_argument(memory, node, i, &at))
			continue;
		if (callee)
			effect = effect_in_callee(memory, callee, at);
		else if (goes_to_stranger(&(struct direct_call){memory->body, node}, at.id))
			effect = MEMORY_IS_NEEDED;
	}
	return effect;
}

static enum memory_effect find_effect(const struct watched_memory *memory, uint32_t node)
{
	if (body_graph(memory->body)->nodes[node].instruction.is_call ||
	    (memory->at.kind != BASE_FRAME && leaves_function(memory->body, node)))
		return effect_of_call(memory, node);

	const struct memory_access *access = memory_access_at(memory, node);

	if (!access || !access->writes)
		return access ? MEMORY_IS_READ : MEMORY_IS_SPARED;
	return !memory->is_vague && access->size >= memory->size ? MEMORY_IS_STORED
								 : MEMORY_IS_STORED_IN_PART;
}

enum memory_effect memory_effect_at(struct watched_memory *memory, uint32_t node)
{
	memory->effects[node] = memory->effects[node] ?: (uint8_t)find_effect(memory, node);
	return memory->effects[node];
}

/* What an argument points to may be a caller's variable that no other function knows of. */
bool memory_is_up_to_callers(struct watched_memory *memory)
{
	if (memory->depth >= MAX_CALL_DEPTH)
		return false;
	if (memory->at.kind == BASE_PASSED) {
		memory->is_only_lent = true;
		memset(memory->effects, 0, body_graph(memory->body)->count);
	} else if ((memory->at.kind != BASE_FIXED && !memory->is_vague) ||
		   body_reach(memory->body) >= memory->least_reach) {
		return false;
	}
	return effect_of_function(memory) != MEMORY_IS_NEEDED;
}

struct watched_memory memory_in_caller(const struct watched_memory *memory,
				       const struct direct_call *call)
{
	struct watched_memory outer = {call->body, memory->at, memory->size, memory->is_vague,
				       .depth = memory->depth + 1};

	if (memory->at.kind == BASE_PASSED) {
		outer.at = outer.variable = in_register_at(memory, call, memory->at.id);
		outer.variable_size = memory->at.offset + memory->size;
		outer.at.offset += memory->at.offset;
	}
	watched_memory_init(&outer, memory->arena);
	return outer;
}
