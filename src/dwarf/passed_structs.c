#include "dwarf/passed_structs.h"

#include "arch/architecture.h"
#include "dwarf/addresses.h"
#include "dwarf/die.h"
#include "dwarf/frames.h"
#include "dwarf/location.h"
#include "dwarf/types.h"
#include "dwarf/uses.h"

enum {
	MAX_CALL_DEPTH = 3
};

/* A bit for each register that may point into the struct. */
struct pointers {
	uint32_t held;
	uint32_t fresh; /* set by the function, and not used for a store since */
};

struct following {
	struct body *body;
	int64_t place; /* among the stack arguments; UNKNOWN_PLACE if it is passed by a pointer */
	uint64_t size;
	struct pointers *before; /* for each node */
	bool has_grown, is_read, is_written, has_tail_call;
};

/* Gives the registers in which the instruction puts an address of the struct's slot. */
static uint32_t look_at_frame(struct following *following, const struct instruction_use *use,
			      bool is_store)
{
	if (following->place == UNKNOWN_PLACE ||
	    !use_touches(use, following->place, following->size) ||
	    (use->frame_use == FRAME_ADDRESSED && use->place < following->place))
		return 0;
	following->is_written |= is_store;
	following->is_read |= !is_store && (use->frame_use != FRAME_ADDRESSED || use->bases);
	return use->set;
}

static struct pointers run(struct following *following, uint32_t node)
{
	const struct flow_graph *graph = body_graph(following->body);
	const struct decoded_instruction *instruction = &graph->nodes[node].instruction;
	const struct instruction_use *use = &body_uses(following->body)[node];
	struct pointers now = following->before[node];
	const bool is_store = instruction->store_size;
	const bool leaves = (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH) &&
			    graph_node_at(graph, instruction->target) == NO_FLOW_NODE;
	const uint32_t derived =
		look_at_frame(following, use, is_store) | (now.held & use->read ? use->set : 0);

	if (now.held & use->bases) {
		following->is_written = true;
		following->is_read |=
			!is_store || now.held & use->bases & ~(1U << instruction->store_register);
		now.fresh &= ~use->bases;
	}
	/* An address that is stored may be loaded again anywhere. */
	following->is_read |= now.held & use->read & ~use->bases && (is_store || !use->set);
	following->is_read |= instruction->is_indirect && now.held;
	following->has_tail_call |= leaves;
	following->is_read |= (instruction->is_call || leaves) && now.fresh & argument_registers();

	const uint32_t kept =
		instruction->is_call ? (uint32_t)arch->registers->preserved : ~use->written;

	return (struct pointers){(now.held & kept) | derived, (now.fresh & kept) | derived};
}

static void join(struct following *following, uint32_t node, struct pointers pointers)
{
	if (node >= body_graph(following->body)->count)
		return;

	struct pointers *there = &following->before[node];

	following->has_grown |= pointers.held & ~there->held || pointers.fresh & ~there->fresh;
	there->held |= pointers.held;
	there->fresh |= pointers.fresh;
}

static void follow(struct following *following)
{
	const struct flow_graph *graph = body_graph(following->body);

	do {
		following->has_grown = false;
		for (uint32_t i = 0; i < graph->count && !following->is_read; i++) {
			const struct pointers after = run(following, i);

			if (!after.held)
				continue;
			join(following, graph_node_at(graph, graph->nodes[i].instruction.target),
			     after);
			if (i + 1 < graph->count && graph->nodes[i + 1].follows_previous)
				join(following, i + 1, after);
		}
	} while (following->has_grown && !following->is_read);
}

static bool slot_at(struct eval_context *context, const struct die *die, uint64_t address,
		    struct stack_slot *slot)
{
	context->address = address;

	const struct location location = die_location(context, die, true);

	return graph_node_at(body_graph(context->copy->body), address) != NO_FLOW_NODE &&
	       location.kind == LOCATION_MEMORY && slot_of(location.expr, slot) &&
	       !slot->is_indirect;
}

static enum struct_reading reading_of(struct eval_context context, const struct die *die,
				      const struct type *plain);

/* Among the parameters of that type which the function's callees in its own file have. */
struct passed_on {
	bool is_read_in_place, is_ignored;
};

static struct passed_on look_at_callees(struct eval_context context, const struct type *plain)
{
	struct body *body = context.copy->body;
	const struct flow_graph *graph = body_graph(body);
	struct passed_on found = {0};
	CLEANUP_ARENA struct arena scratch = {0};
	struct table seen = {0};

	context.depth++;
	for (uint32_t i = 0; context.depth <= MAX_CALL_DEPTH && i < graph->count; i++) {
		const struct decoded_instruction *call = &graph->nodes[i].instruction;
		const uint64_t target = call->is_call ? call->reference : call->target;
		struct die child;

		if (!target || graph_node_at(graph, target) != NO_FLOW_NODE ||
		    table_get(&seen, &target, sizeof(target)))
			continue;
		*table_slot(&scratch, &seen, &target, sizeof(target)) = body;

		struct body *callee = unit_at_address(context.info, target) == body->unit
					      ? body_at_address(context.info, target)
					      : NULL;

		if (!callee)
			continue;
		context.copy = body_root(callee);
		for_each_child(child, &context.copy->die) {
			if (die_tag(&child) != DW_TAG_formal_parameter ||
			    type_strip(die_type(context.info, &child)) != plain)
				continue;
			if (die_has(&child, DW_AT_location) &&
			    reading_of(context, &child, plain) == STRUCT_IS_READ)
				found.is_read_in_place |= !call->is_call;
			else
				found.is_ignored = true;
		}
	}
	return found;
}

static enum struct_reading reading_of(struct eval_context context, const struct die *die,
				      const struct type *plain)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct body *body = context.copy->body;
	const struct flow_graph *graph = body_graph(body);
	const uint64_t entry = body_root(body)->instance.entry;
	const uint64_t with_frame = body_frame_made(body);
	struct following following = {body, UNKNOWN_PLACE, .size = type_size(plain)};
	struct stack_slot slot;

	if (slot_at(&context, die, with_frame, &slot))
		following.place = use_place(&body_uses(body)[graph_node_at(graph, with_frame)],
					    slot.base, slot.offset);

	const bool is_on_stack = following.place >= 0;

	if (!is_on_stack &&
	    (plain->is_passed_by_reference || !slot_at(&context, die, entry, &slot) ||
	     slot.base == arch->registers->stack_pointer || slot.offset))
		return STRUCT_IS_READ;
	following.before = arena_alloc(&scratch, graph->count, sizeof(*following.before));
	if (!is_on_stack) {
		following.place = UNKNOWN_PLACE;
		following.before[graph_node_at(graph, entry)].held = 1U << slot.base;
	}
	follow(&following);

	const struct passed_on passed = look_at_callees(context, plain);

	/* The code may copy it for a callee that ignores it, which clang takes for no use. */
	if (passed.is_ignored)
		return STRUCT_MAY_BE_UNREAD;
	/* A pointer that has no use at all has no location, so this one is passed on as it came. */
	if (following.is_read || passed.is_read_in_place || (!is_on_stack && !following.is_written))
		return STRUCT_IS_READ;
	return following.is_written || following.has_tail_call ? STRUCT_MAY_BE_UNREAD
							       : STRUCT_IS_UNUSED;
}

enum struct_reading struct_parameter_reading(struct eval_context context, const struct die *die,
					     const struct type *type)
{
	const struct type *plain = type_strip(type);

	return plain->kind == TYPE_STRUCT || plain->kind == TYPE_UNION
		       ? reading_of(context, die, plain)
		       : STRUCT_IS_READ;
}
