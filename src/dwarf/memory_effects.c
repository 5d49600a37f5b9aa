#include "dwarf/memory_effects.h"

#include "arch/architecture.h"
#include "dwarf/addresses.h"
#include "dwarf/escapes.h"
#include "dwarf/uses.h"

enum {
	MAX_CALL_DEPTH = 3
};

static bool is_static(struct body *body, uint64_t address)
{
	const struct symbol *symbol = binary_symbol_at(body_info(body)->binary, address);

	return symbol && !symbol->is_global;
}

static bool is_in_variable(const struct watched_memory *memory, struct based_address at)
{
	return at.kind == BASE_FRAME && at.offset - memory->variable.offset < memory->variable_size;
}

static bool is_spill(struct body *body, const struct instruction_use *store)
{
	const struct instruction_use *uses = body_uses(body);

	for (uint32_t node = 0; store->frame_use == FRAME_WRITTEN && node < body_graph(body)->count;
	     node++) {
		if (uses[node].frame_use == FRAME_READ &&
		    use_touches(&uses[node], store->place, WORD_SIZE))
			return true;
	}
	return false;
}

static bool stores_address(const struct watched_memory *memory, uint32_t node)
{
	const struct instruction_use *use = &body_uses(memory->body)[node];
	const struct direct_call at = {memory->body, node};

	for (uint32_t left = body_access(memory->body, node)->writes ? use->read : 0; left;
	     left &= left - 1) {
		const uint32_t number = (uint32_t)__builtin_ctz(left);
		const struct machine_step *step = body_first_step(memory->body, node);

		if ((!(use->bases >> number & 1) ||
		     (step->from.kind == MACHINE_REGISTER && step->from.base == number)) &&
		    is_in_variable(memory, register_at_call(&at, number)))
			return !is_spill(memory->body, use);
	}
	return false;
}

/* An address that is stored, as into a struct, may have gone anywhere. */
static void follow_address(struct watched_memory *memory)
{
	const struct flow_graph *graph = body_graph(memory->body);
	const struct instruction_use *uses = body_uses(memory->body);
	uint32_t node = 0;

	while (node < graph->count && uses[node].frame_use != FRAME_UNKNOWN &&
	       (uses[node].frame_use != FRAME_ADDRESSED ||
		!is_in_variable(memory, (struct based_address){0, (uint64_t)uses[node].place,
							       .kind = BASE_FRAME})))
		node++;
	memory->is_only_lent = true;
	for (memory->addressed_at = node; memory->is_only_lent && node < graph->count; node++) {
		const struct direct_call call = {memory->body, node};

		memory->escapes_at = node;
		memory->is_only_lent = !stores_address(memory, node);
		for (uint32_t i = 0;
		     graph->nodes[node].instruction.is_call && i < arch->registers->argument_count;
		     i++) {
			const uint64_t number = arch->registers->arguments[i];

			if (is_in_variable(memory, register_at_call(&call, number)) &&
			    callee_may_keep(&call, number))
				memory->is_only_lent = false;
		}
	}
}

/* No other code knows of a block that has just been allocated. */
static bool is_fresh(const struct watched_memory *memory)
{
	const struct flow_graph *graph = body_graph(memory->body);

	for (uint32_t node = 0; node + 1 < graph->count; node++) {
		const struct decoded_instruction *call = &graph->nodes[node].instruction;

		if (call->is_call && register_at_call(&(struct direct_call){memory->body, node + 1},
						      arch->registers->result)
						     .id == memory->at.id)
			return instruction_allocates(memory->body, call);
	}
	return false;
}

void watched_memory_init(struct watched_memory *memory, struct memory_search *search)
{
	memory->search = search;
	memory->is_only_lent |=
		memory->at.kind == BASE_COMPUTED && !memory->is_vague && is_fresh(memory);
	memory->least_reach =
		memory->at.kind == BASE_FIXED && is_static(memory->body, memory->at.offset)
			? CALLEE_IS_OPAQUE
			: CALLEE_IS_IMPORTED;
	memory->effects =
		arena_alloc(&search->arena, body_graph(memory->body)->count, sizeof(uint8_t));
	if (memory->at.kind != BASE_FRAME)
		return;
	if (memory->variable.kind != BASE_FRAME || !is_in_variable(memory, memory->at)) {
		memory->variable = memory->at;
		memory->variable_size = memory->size;
	}
	follow_address(memory);
}

static bool offsets_overlap(const struct watched_memory *memory, const struct memory_access *access)
{
	const uint64_t distance = access->at.offset - memory->at.offset;

	return distance < memory->size || -distance < access->size;
}

const struct memory_access *memory_access_at(const struct watched_memory *memory, uint32_t node)
{
	const struct memory_access *access = body_access(memory->body, node);

	if (!access->size || access->at.kind != memory->at.kind)
		return NULL;
	if (memory->is_vague)
		return access->writes || (access->at.kind == BASE_COMPUTED &&
					  offsets_overlap(memory, access))
			       ? access
			       : NULL;
	return access->at.id == memory->at.id && offsets_overlap(memory, access) ? access : NULL;
}

/* False unless that argument of the call points at the memory, or before it. */
static bool find_behind_argument(const struct watched_memory *memory, uint32_t node, uint32_t index,
				 struct based_address *at)
{
	const uint64_t number = arch->registers->arguments[index];
	const struct based_address passed =
		register_at_call(&(struct direct_call){memory->body, node}, number);

	*at = (struct based_address){number, memory->at.offset - passed.offset,
				     .kind = BASE_PASSED};
	if (memory->at.kind == BASE_FRAME && !is_in_variable(memory, passed))
		return false;
	return !memory->is_vague && passed.kind == memory->at.kind && passed.id == memory->at.id &&
	       (int64_t)at->offset >= 0;
}

/* A store comes first wherever it is, unless the whole is read before it in the code. */
static enum memory_effect effect_of_function(struct watched_memory *memory)
{
	enum memory_effect otherwise = MEMORY_IS_SPARED;

	for (uint32_t node = 0; node < body_graph(memory->body)->count; node++) {
		const struct memory_access *access = memory_access_at(memory, node);
		const enum memory_effect effect = memory_effect_at(memory, node);

		if (access && !offsets_overlap(memory, access)) {
			otherwise = MEMORY_IS_STORED_BY_CALLEE;
			continue;
		}
		if (effect == MEMORY_IS_NEEDED && otherwise != MEMORY_IS_SPARED)
			break;
		if (effect == MEMORY_IS_NEEDED ||
		    (access && access->reads && access->size >= memory->size &&
		     access->at.is_indexed == memory->at.is_indexed))
			return MEMORY_IS_NEEDED;
		if (effect >= MEMORY_IS_STORED_IN_PART && effect <= MEMORY_IS_STORED_BY_CALLEE)
			return MEMORY_IS_STORED_BY_CALLEE;
	}
	return otherwise;
}

static enum memory_effect effect_in_callee(const struct watched_memory *memory, struct body *callee,
					   struct based_address at)
{
	struct watched_memory inner = {callee,
				       at,
				       memory->size,
				       memory->is_vague,
				       .is_element = memory->is_element,
				       .depth = memory->depth + 1};
	const uint64_t key[] = {
		(uintptr_t)callee,  at.id, at.offset, at.kind, inner.depth, memory->is_only_lent,
		memory->least_reach};
	const enum memory_effect *known = table_get(&memory->search->callees, key, sizeof(key));

	if (known)
		return *known;
	watched_memory_init(&inner, memory->search);
	inner.least_reach = memory->least_reach;
	inner.is_only_lent = memory->is_only_lent;

	const enum memory_effect effect = effect_of_function(&inner);
	struct arena *arena = &memory->search->arena;

	*table_slot(arena, &memory->search->callees, key, sizeof(key)) =
		arena_copy(arena, &effect, sizeof(effect));
	return effect;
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
	if (node < memory->escapes_at && !memory->is_only_lent) {
		struct watched_memory lent = *memory;

		lent.is_only_lent = true;
		return effect_of_call(&lent, node);
	}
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

static bool may_store_by_index(const struct watched_memory *memory,
			       const struct memory_access *access)
{
	struct binary *binary = body_info(memory->body)->binary;

	if (access->at.kind == BASE_FIXED && memory->at.kind == BASE_FIXED)
		return access->at.is_indexed && binary_symbol_at(binary, access->at.offset) ==
							binary_symbol_at(binary, memory->at.offset);
	return access->at.kind == BASE_COMPUTED ||
	       (access->at.is_indexed &&
		(access->at.kind >= BASE_PASSED || access->at.kind == memory->at.kind));
}

/* The pointer may be to a global struct, or to an element of a global array. */
static bool may_store_in_global(const struct watched_memory *memory,
				const struct memory_access *access)
{
	const struct symbol *symbol =
		binary_symbol_at(body_info(memory->body)->binary, memory->at.offset);
	const uint64_t distance = symbol ? memory->at.offset - symbol->address : 0;

	if (!symbol || symbol->size <= memory->size || access->size < memory->size)
		return false;
	return memory->is_element ? access->at.offset <= distance
				  : distance - access->at.offset < access->size;
}

/*
 * Two pointers may be equal. Nor is one recognized that has been spilled, or that paths bring in
 * different ways.
 */
static bool may_store_by_other_name(const struct watched_memory *memory,
				    const struct memory_access *access)
{
	if (!access->writes || memory->is_vague)
		return false;
	if (memory->is_element && may_store_by_index(memory, access))
		return true;
	if (memory->at.kind == BASE_FIXED)
		return access->at.kind >= BASE_PASSED && may_store_in_global(memory, access);
	return memory->at.kind >= BASE_PASSED && access->at.kind >= BASE_PASSED &&
	       (access->size > WORD_SIZE
			? offsets_overlap(memory, access)
			: access->at.offset == memory->at.offset && access->size == memory->size);
}

/* With an index that the memory's own address lacks, the instruction may get at another element. */
static bool is_sure_to_cover(const struct watched_memory *memory,
			     const struct memory_access *access)
{
	return !memory->is_vague && access->size >= memory->size &&
	       access->at.is_indexed == memory->at.is_indexed;
}

static enum memory_effect find_effect(const struct watched_memory *memory, uint32_t node)
{
	if (body_graph(memory->body)->nodes[node].instruction.is_call ||
	    (memory->at.kind != BASE_FRAME && body_leaves_at(memory->body, node)))
		return effect_of_call(memory, node);

	const struct memory_access *access = memory_access_at(memory, node);

	if (!access && may_store_by_other_name(memory, body_access(memory->body, node)))
		return MEMORY_IS_STORED_IN_PART;
	if (!access || !access->writes)
		return access ? MEMORY_IS_READ : MEMORY_IS_SPARED;
	return is_sure_to_cover(memory, access) ? MEMORY_IS_STORED : MEMORY_IS_STORED_IN_PART;
}

enum memory_effect memory_effect_at(struct watched_memory *memory, uint32_t node)
{
	memory->effects[node] = memory->effects[node] ?: (uint8_t)find_effect(memory, node);
	return memory->effects[node];
}

bool memory_leaves_first_time(const struct watched_memory *memory)
{
	const uint64_t key[] = {(uintptr_t)memory->body, memory->at.id, memory->at.offset,
				memory->at.kind};
	void **slot = table_slot(&memory->search->arena, &memory->search->left, key, sizeof(key));
	const bool is_first = !*slot;

	*slot = memory->body;
	return is_first;
}

/* What an argument points to may be a caller's variable that no other function knows of. */
bool memory_is_up_to_callers(struct watched_memory *memory)
{
	const enum base_kind kind = memory->at.kind;

	if (memory->height >= MAX_CALL_DEPTH)
		return false;
	if (kind == BASE_PASSED) {
		memory->is_only_lent = true;
		memset(memory->effects, 0, body_graph(memory->body)->count);
	} else if (!(kind == BASE_FIXED || memory->is_vague ||
		     (kind == BASE_LOADED && memory->address)) ||
		   body_reach(memory->body) >= memory->least_reach) {
		return false;
	}
	return effect_of_function(memory) != MEMORY_IS_NEEDED;
}

static struct based_address as_in_caller(struct based_address at, const void *call)
{
	if (at.kind != BASE_PASSED)
		return at.kind == BASE_FIXED ? at : (struct based_address){0};

	struct based_address outer = register_at_call(call, at.id);

	outer.offset += at.offset;
	return outer;
}

struct watched_memory memory_in_caller(const struct watched_memory *memory, uint32_t node,
				       const struct direct_call *call)
{
	struct watched_memory outer = {call->body,
				       memory->at,
				       memory->size,
				       memory->is_vague,
				       .is_element = memory->is_element,
				       .height = memory->height + 1};

	if (memory->at.kind == BASE_PASSED) {
		outer.at = as_in_caller(memory->at, call);
		outer.variable = register_at_call(call, memory->at.id);
		outer.variable_size = memory->at.offset + memory->size;
	} else if (memory->at.kind == BASE_LOADED) {
		outer.at = body_rebased_address(memory->body, node, memory->address, as_in_caller,
						call);
	}
	watched_memory_init(&outer, memory->search);
	return outer;
}
