/*
 * Each check answers to a fault of a compiler's. It rejects a place only on what the code shows, so
 * a path that cannot be followed counts in the location's favour.
 */
#include "dwarf/contradictions.h"

#include "arch/architecture.h"
#include "dwarf/accesses.h"
#include "dwarf/frames.h"
#include "dwarf/inlined_exits.h"
#include "dwarf/statements.h"
#include "dwarf/uses.h"

enum {
	MAX_NESTING = 16 /* of structs, which damaged DWARF can make endless */
};

/* That some bytes of a variable are in a register or at a place in the frame. */
struct claim {
	const struct eval_context *context;
	const struct type *type;
	const struct location_list *list;
	list_evaluator *evaluate;
	struct body *body;
	uint64_t number, size;
	int64_t place;
	uint64_t first_bit; /* in the variable */
};

static const struct instruction_use *use_at(struct body *body, uint64_t address)
{
	const uint32_t node = graph_node_at(body_graph(body), address);

	return node == NO_FLOW_NODE ? NULL : &body_uses(body)[node];
}

static int64_t place_of(const struct eval_context *context, const struct expr *address)
{
	struct stack_slot slot;

	if (!slot_of(address, &slot) || slot.is_indirect ||
	    (slot.base != arch->registers->stack_pointer &&
	     slot.base != arch->registers->frame_pointer))
		return UNKNOWN_PLACE;

	const struct instruction_use *use = use_at(context->copy->body, context->address);

	return use ? use_place(use, slot.base, slot.offset) : UNKNOWN_PLACE;
}

static struct location listed_at(const struct claim *claim, uint64_t address)
{
	struct eval_context there = *claim->context;

	there.address = address;
	there.view = VIEW_LAST;
	return claim->evaluate(&there, claim->list);
}

static enum search_step find_register_write(uint32_t before, uint32_t node, void *context)
{
	const struct claim *claim = context;

	(void)node;
	return body_uses(claim->body)[before].written >> claim->number & 1 ? SEARCH_FOUND
									   : SEARCH_ON;
}

static enum search_step find_store(uint32_t before, uint32_t node, void *context)
{
	const struct claim *claim = context;
	const struct instruction_use *use = &body_uses(claim->body)[before];

	(void)node;
	return use->frame_use != FRAME_READ && use_touches(use, claim->place, claim->size)
		       ? SEARCH_FOUND
		       : SEARCH_ON;
}

static bool is_on_no_path(struct claim *claim, edge_visitor *find)
{
	return !(body_search_back(claim->body, claim->context->address, find, claim) &
		 (SEARCH_HAS_FOUND | SEARCH_HAS_LOST_WAY));
}

/* LLVM may name the register that will keep an argument, before the prologue has moved it there. */
static bool is_unset_register(struct claim *claim)
{
	return claim->body->unit->is_from_clang &&
	       arch->registers->preserved >> claim->number & 1 &&
	       claim->number != arch->registers->stack_pointer &&
	       is_on_no_path(claim, find_register_write);
}

static bool is_where_passed(const struct claim *claim)
{
	struct eval_context entry = *claim->context;

	entry.address = body_root(claim->body)->instance.entry;
	const struct location passed = listed_at(claim, entry.address);
	const int64_t first =
		passed.kind == LOCATION_MEMORY ? place_of(&entry, passed.expr) : UNKNOWN_PLACE;

	return first != UNKNOWN_PLACE && (uint64_t)(claim->place - first) < type_size(claim->type);
}

static bool uses_alloca(struct body *body)
{
	const struct instruction_use *uses = body_uses(body);

	for (uint32_t i = 0; i < body_graph(body)->count; i++) {
		if (uses[i].stack_pointer == UNKNOWN_PLACE &&
		    uses[i].frame_pointer != UNKNOWN_PLACE)
			return true;
	}
	return false;
}

/*
 * gcc may name a slot before the store that fills it, or after it has dropped that store. On arm64
 * it puts the slots of a function with alloca() too high, by the size of the saved registers.
 */
static bool is_wrong_slot(struct claim *claim)
{
	if (arch->registers->link != NO_REGISTER && !claim->body->unit->is_from_clang &&
	    uses_alloca(claim->body))
		return !is_where_passed(claim);
	return claim->place < -(int64_t)arch->return_address_size &&
	       is_on_no_path(claim, find_store);
}

static bool is_register(const struct location *location, uint64_t number)
{
	return location->kind == LOCATION_VALUE && location->expr->kind == EXPR_REGISTER &&
	       location->expr->number == number;
}

static bool is_listed_in_register(const struct claim *claim, uint32_t node)
{
	const struct location location =
		listed_at(claim, body_graph(claim->body)->nodes[node].instruction.address);

	vector_for_each(piece, &location.pieces)
		if (is_register(&piece->location, claim->number))
			return true;
	return is_register(&location, claim->number);
}

static bool spans_members(const struct type *type, uint64_t first_bit, uint64_t end_bit, int depth)
{
	const member_vector *members = NULL;
	const struct member *last = NULL;

	if (type_strip(type)->kind == TYPE_STRUCT && depth < MAX_NESTING)
		error_destroy(type_members(type, &members));
	for (size_t i = 0; members && i < members->count; i++) {
		const struct member *member = &members->items[i];

		if (member->first_bit >= end_bit ||
		    member->first_bit + (member->bits ?: 8 * type_size(member->type)) <= first_bit)
			continue;
		if (last)
			return true;
		last = member;
	}
	return last &&
	       spans_members(last->type, LARGER(first_bit, last->first_bit) - last->first_bit,
			     end_bit - last->first_bit, depth + 1);
}

/* The search goes on where the list does not name the register only if it came there by a join. */
static enum search_step find_spoiling(uint32_t before, uint32_t node, void *context)
{
	const struct claim *claim = context;
	const struct flow_node *nodes = body_graph(claim->body)->nodes;
	const struct instruction_use *use = &body_uses(claim->body)[before];
	const bool was_there = is_listed_in_register(claim, before);
	const bool is_there = nodes[node].instruction.address == claim->context->address ||
			      is_listed_in_register(claim, node);

	if (use->written >> claim->number & 1) {
		const bool is_partial =
			use->set_size ? use->set_size < claim->size : was_there || !is_there;

		return is_partial && spans_members(claim->type, claim->first_bit,
						   claim->first_bit + 8 * claim->size, 0)
			       ? SEARCH_FOUND
			       : SEARCH_NO_FURTHER;
	}
	if (nodes[before].instruction.is_call && !is_there &&
	    !(arch->registers->preserved >> claim->number & 1))
		return SEARCH_FOUND;
	return !was_there && is_there && nodes[node].first_jump == NO_FLOW_NODE ? SEARCH_NO_FURTHER
										: SEARCH_ON;
}

/*
 * gcc follows a struct through registers only loosely. It keeps a register that holds the struct on
 * one path of several, that has been loaded with one member, or that is shifted to get at one.
 */
static bool is_spoiled_struct(struct claim *claim)
{
	return !claim->body->unit->is_from_clang && type_strip(claim->type)->kind == TYPE_STRUCT &&
	       claim->size >= sizeof(uint32_t) &&
	       body_search_back(claim->body, claim->context->address, find_spoiling, claim) &
		       SEARCH_HAS_FOUND;
}

static bool is_contradicted_expr(struct claim claim, const struct expr *expr)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr || expr->kind == EXPR_AT_ENTRY)
		return false;
	claim.number = expr->number;
	if (expr->kind == EXPR_REGISTER)
		return is_unset_register(&claim);
	claim.place = expr->kind == EXPR_LOAD ? place_of(claim.context, expr->left) : UNKNOWN_PLACE;
	if (claim.place != UNKNOWN_PLACE) {
		claim.place += (int64_t)expr->number;
		claim.size = expr->size;
		return is_wrong_slot(&claim);
	}
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		if (is_contradicted_expr(claim, operands[i]))
			return true;
	return false;
}

/* Before version 15, LLVM gives a spilled pointer plus a number as the slot's address plus that. */
static bool is_untaken_address(const struct claim *claim)
{
	const struct instruction_use *uses = body_uses(claim->body);

	for (uint32_t i = 0; i < body_graph(claim->body)->count; i++) {
		if (uses[i].frame_use >= FRAME_ADDRESSED && use_touches(&uses[i], claim->place, 1))
			return false;
	}
	return true;
}

static bool is_contradicted(struct claim claim, const struct location *location)
{
	if (!location->expr || !expr_within_limits(location->expr))
		return false;
	claim.place = place_of(claim.context, location->expr);
	if (claim.place != UNKNOWN_PLACE && location->kind == LOCATION_MEMORY)
		return is_wrong_slot(&claim);
	if (claim.place != UNKNOWN_PLACE)
		return claim.body->unit->predates_llvm_15 && is_untaken_address(&claim);
	claim.number = location->expr->number;
	return is_contradicted_expr(claim, location->expr) ||
	       (is_register(location, claim.number) && is_spoiled_struct(&claim));
}

struct location without_contradicted(const struct eval_context *context, const struct type *type,
				     const struct location_list *list, list_evaluator *evaluate)
{
	const struct location location = evaluate(context, list);

	if (!context->copy || list->unit->language == DW_LANG_Go)
		return location;

	struct claim claim = {
		context, type, list, evaluate, context->copy->body, .size = type_size(type)};
	struct location left = {.kind = LOCATION_PIECES};

	if (location.kind != LOCATION_PIECES)
		return is_contradicted(claim, &location) ? (struct location){0} : location;
	vector_for_each(piece, &location.pieces) {
		claim.first_bit = piece->first_bit;
		claim.size = (piece->bits + 7) / 8;
		if (!is_contradicted(claim, &piece->location))
			vector_push(&context->info->arena, &left.pieces, *piece);
	}
	return left.pieces.count ? left : (struct location){0};
}

static bool names_frame_pointer(const struct expr *expr)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr || expr->kind == EXPR_AT_ENTRY)
		return false;
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		if (names_frame_pointer(operands[i]))
			return true;
	return expr->kind == EXPR_REGISTER && expr->number == arch->registers->frame_pointer;
}

static enum search_step find_frame_pointer(uint32_t before, uint32_t node, void *context)
{
	const struct instruction_use *use = &body_uses(context)[before];

	(void)node;
	if (!(use->written >> arch->registers->frame_pointer & 1))
		return SEARCH_ON;
	return use->frame_pointer != UNKNOWN_PLACE ? SEARCH_FOUND : SEARCH_NO_FURTHER;
}

bool counts_from_callers_frame(const struct eval_context *context, const struct location *location)
{
	vector_for_each(piece, &location->pieces)
		if (counts_from_callers_frame(context, &piece->location))
			return true;
	if (!context->copy || !location->expr || !expr_within_limits(location->expr) ||
	    !names_frame_pointer(location->expr))
		return false;

	struct body *body = context->copy->body;
	const struct instruction_use *use = use_at(body, context->address);

	return use && use->frame_pointer == UNKNOWN_PLACE &&
	       body_search_back(body, context->address, find_frame_pointer, body) &
		       SEARCH_HAS_FOUND;
}

bool awaits_store(const struct eval_context *context, const struct variable *variable,
		  uint32_t line)
{
	struct body *body = context->copy->body;

	if (variable->location.kind != LOCATION_MEMORY || !body_statements(body)->is_optimized)
		return false;

	const struct flow_graph *graph = body_graph(body);
	const int64_t place = place_of(context, variable->location.expr);
	uint32_t written = 0;

	for (uint32_t i = graph_node_at(graph, context->address);
	     place != UNKNOWN_PLACE && !graph->nodes[i].instruction.is_call; i++) {
		const uint64_t address = graph->nodes[i].instruction.address;
		const struct instruction_use *use = &body_uses(body)[i];
		const struct line_row *row = body_row_at(body, address);

		/* A loop's step is on an earlier line too, but has yet to compute its value. */
		if (use->frame_use == FRAME_WRITTEN && graph->nodes[i].instruction.store_size &&
		    !(use->read & written) && use_touches(use, place, type_size(variable->type)) &&
		    row && row->line && row->line < line &&
		    body_copy_at(body, address) == context->copy)
			return true;
		written |= use->written;
		if (graph_successor(graph, i) != i + 1 ||
		    graph->nodes[i + 1].first_jump != NO_FLOW_NODE)
			break;
	}
	return false;
}

/* The place of a slot that the list names anywhere, and whose address the code takes. */
static int64_t addressed_slot(const struct claim *claim)
{
	struct eval_context there = *claim->context;

	vector_for_each(entry, &claim->list->entries) {
		there.address = entry->start;

		const struct location location = listed_at(claim, entry->start);
		const int64_t place = location.kind == LOCATION_MEMORY
					      ? place_of(&there, location.expr)
					      : UNKNOWN_PLACE;

		if (place != UNKNOWN_PLACE && body_takes_address(claim->body, place))
			return place;
	}
	return UNKNOWN_PLACE;
}

/* The line of the first store to the slot between two addresses; 0 if there is none. */
static uint32_t line_of_store(const struct claim *claim, uint64_t start, uint64_t end)
{
	const struct flow_graph *graph = body_graph(claim->body);

	for (uint32_t i = graph_node_at(graph, start);
	     i < graph->count && graph->nodes[i].instruction.address < end; i++) {
		const struct instruction_use *use = &body_uses(claim->body)[i];
		const struct line_row *row =
			body_row_at(claim->body, graph->nodes[i].instruction.address);

		if (use->frame_use == FRAME_WRITTEN && use_touches(use, claim->place, 1))
			return row && row->line ? row->line : UINT32_MAX;
	}
	return 0;
}

/* The slot as any entry of the list names it, if that name holds here too. */
static struct location slot_here(const struct claim *claim)
{
	vector_for_each(entry, &claim->list->entries) {
		struct location slot = listed_at(claim, entry->start);

		slot.is_tracked = true;
		if (slot.kind == LOCATION_MEMORY &&
		    place_of(claim->context, slot.expr) == claim->place)
			return slot;
	}
	return (struct location){0};
}

struct early_value early_value_at(const struct eval_context *context,
				  const struct location_list *list, list_evaluator *evaluate,
				  uint32_t line)
{
	const struct location_entry *entry =
		location_list_entry(list, context->address, context->view);
	struct claim claim = {context, NULL, list, evaluate, context->copy->body, .size = 1};

	claim.place = entry ? addressed_slot(&claim) : UNKNOWN_PLACE;
	if (claim.place == UNKNOWN_PLACE || is_on_no_path(&claim, find_store))
		return (struct early_value){0};

	const struct location slot =
		line_of_store(&claim, entry->start, context->address) ||
				line_of_store(&claim, context->address, entry->end) == line
			? slot_here(&claim)
			: (struct location){0};

	return (struct early_value){slot, slot.kind == LOCATION_NONE};
}

static enum search_step find_computing(uint32_t before, uint32_t node, void *context)
{
	const struct claim *claim = context;
	const struct instruction_use *use = &body_uses(claim->body)[before];

	(void)node;
	if (!(use->written >> claim->number & 1))
		return SEARCH_ON;
	return !use->set_size && use->may_read >> claim->number & 1 ? SEARCH_FOUND
								    : SEARCH_NO_FURTHER;
}

bool is_changed_in_place(const struct eval_context *context, const struct variable *variable)
{
	struct claim claim = {.body = context->copy->body};

	if (claim.body->unit->is_from_clang || claim.body->unit->language == DW_LANG_Go ||
	    context->copy->parent)
		return false;
	vector_for_each(piece, &variable->location.pieces) {
		if (piece->location.kind != LOCATION_VALUE)
			continue;
		claim.number = piece->location.expr->number;
		if (is_register(&piece->location, claim.number) &&
		    body_search_back(claim.body, context->address, find_computing, &claim) &
			    SEARCH_HAS_FOUND)
			return true;
	}
	return false;
}

bool may_be_of_other_pass(const struct eval_context *context, const struct location *location)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct body *body = context->copy->body;
	const uint32_t node = graph_node_at(body_graph(body), context->address);
	u64_vector passes = {0};

	if (!body->unit->is_from_clang || !context->copy->parent || node == NO_FLOW_NODE ||
	    location->kind != LOCATION_VALUE || location->expr->kind != EXPR_REGISTER ||
	    body_based_address(body, node, location->expr).kind != BASE_FIXED)
		return false;
	vector_for_each(instance, &context->copy->instance.function->instances) {
		if ((*instance)->is_inferred && copy_of(*instance) == context->copy)
			return true;
	}
	inlined_side_entries(&context->copy->instance, &scratch, &passes);
	return passes.count;
}
