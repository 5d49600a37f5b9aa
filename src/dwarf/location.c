/*
 * A location list says exactly where it holds. A single expression claims to hold in all of its
 * scope, which for a stack slot is untrue until the function has made the slot and stored the
 * parameter there.
 */
#include "dwarf/location.h"

#include "arch/architecture.h"
#include "arch/effect.h"
#include "dwarf/contradictions.h"
#include "dwarf/flow_graph.h"
#include "dwarf/frames.h"
#include "dwarf/lists.h"
#include "dwarf/operation.h"
#include "dwarf/reference.h"
#include "dwarf/statements.h"
#include "dwarf/types.h"
#include "dwarf/uses.h"

static const struct location nowhere = {.kind = LOCATION_NONE};

static bool is_in_prologue(const struct eval_context *context)
{
	struct body *body = context->copy->body;

	return context->address >= body_root(body)->instance.entry &&
	       context->address < body_statements(body)->prologue_end;
}

/*
 * An entry can end at a later view of an address that jumps lead to. gcc may then mean only the
 * path that falls through, unless the entry's expression also holds at each jump.
 */
static bool holds_on_every_path(const struct eval_context *context,
				const struct location_list *list, const struct location_entry *item)
{
	if (!context->copy || item->end != context->address || item->start == item->end)
		return true;

	const struct flow_graph *graph = body_graph(context->copy->body);
	const uint32_t node = graph_node_at(graph, context->address);

	for (uint32_t jump = node == NO_FLOW_NODE ? node : graph->nodes[node].first_jump;
	     jump != NO_FLOW_NODE; jump = graph->nodes[jump].next_jump) {
		const struct location_entry *there = location_list_entry(
			list, graph->nodes[jump].instruction.address, VIEW_LAST);

		if (!there || there->expression.size != item->expression.size ||
		    memcmp(there->expression.data, item->expression.data, item->expression.size) !=
			    0)
			return false;
	}
	return true;
}

static struct location evaluate_list(const struct eval_context *context,
				     const struct location_list *list)
{
	struct eval_context described;

	if (context->copy && body_is_padding(context->copy->body, context->address)) {
		described = *context;
		described.address = context->copy->body->described_entry;
		described.view = 0;
		context = &described;
	}

	const struct location_entry *item =
		location_list_entry(list, context->address, context->view);

	if (!item)
		return nowhere;

	const struct location location = evaluate_location(context, list->unit, item->expression);

	return expr_contains(location.expr, EXPR_AT_ENTRY) ||
			       holds_on_every_path(context, list, item)
		       ? location
		       : nowhere;
}

/*
 * Whether the register that clang names as the frame base holds it here. It does only between the
 * prologue and an epilogue.
 */
static bool is_frame_in_register(const struct eval_context *context, uint64_t number)
{
	const struct expr *frame = frame_address_at(context->info, context->address);
	struct body *body = context->copy->body;
	struct stack_slot now, before;

	if (!slot_of(frame, &now))
		return !is_in_prologue(context);
	if (number != arch->registers->stack_pointer)
		return now.base != arch->registers->stack_pointer;
	if (is_in_prologue(context))
		return false;
	frame = frame_address_at(context->info, body_frame_made(body));
	return !slot_of(frame, &before) || (now.base == before.base && now.offset >= before.offset);
}

/* What DW_OP_fbreg counts from; EXPR_UNAVAILABLE while the frame is not set up. */
static const struct expr *frame_base_at(const struct eval_context *context)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct eval_context inner = *context;
	struct location_list list;

	if (!context->copy || !location_list_read(&body_root(context->copy->body)->die,
						  DW_AT_frame_base, &scratch, &list))
		return expr_unavailable();
	inner.depth++;
	struct location base = evaluate_list(&inner, &list);

	if (!base.expr || (base.kind == LOCATION_VALUE && base.expr->kind == EXPR_REGISTER &&
			   !is_frame_in_register(context, base.expr->number)))
		return expr_unavailable();
	return base.expr;
}

static struct location pointee_location(const struct eval_context *context, const struct die *die)
{
	return die_location(context, die, true);
}

struct location evaluate_location(const struct eval_context *context, struct dwarf_unit *unit,
				  struct bytes expression)
{
	static const struct eval_callbacks callbacks = {frame_base_at, pointee_location};

	return evaluate_expression(&callbacks, context, unit, expression);
}

static bool names_stack_pointer(const struct location_list *list, const struct location_entry *item)
{
	struct byte_cursor cursor = cursor_at(item->expression, 0);

	for (struct dwarf_operation operation;
	     operation_read(&cursor, &list->unit->header.encoding, &operation);) {
		if (operation.code == DW_OP_bregx &&
		    operation.first == arch->registers->stack_pointer)
			return true;
	}
	return false;
}

/* What a search through the code before the context's address is about. */
struct question {
	const struct eval_context *context;
	const struct location_list *list;
	uint64_t number; /* a byte of the slot, or a register */
};

/* Offsets from the stack pointer before and after it is realigned have nothing in common. */
static bool is_realigned_since(const struct eval_context *context, uint32_t before)
{
	struct body *body = context->copy->body;
	const struct instruction_use
		*uses = body_uses(body),
		*here = &uses[graph_node_at(body_graph(body), context->address)];

	return uses[before].stack_pointer != UNKNOWN_PLACE &&
	       here->stack_pointer == UNKNOWN_PLACE && here->frame_pointer != UNKNOWN_PLACE;
}

static enum search_step find_entry_before_store(uint32_t before, uint32_t node, void *context)
{
	const struct question *question = context;
	struct eval_context there = *question->context;
	const struct decoded_instruction *instruction =
		&body_graph(there.copy->body)->nodes[before].instruction;
	struct stack_slot slot;

	(void)node;
	there.address = instruction->address;
	if (instruction->store_size && slot_of(evaluate_list(&there, question->list).expr, &slot) &&
	    slot.base == instruction->store_register &&
	    (uint64_t)slot.offset + question->number - (uint64_t)instruction->store_offset <
		    instruction->store_size &&
	    !(names_stack_pointer(question->list, question->list->entries.items) &&
	      is_realigned_since(question->context, before)))
		return SEARCH_NO_FURTHER;
	return there.address == there.copy->instance.entry ? SEARCH_FOUND : SEARCH_ON;
}

/*
 * Whether every path from the copy's entry to the context's address stores to the byte at `offset`
 * in the slot.
 */
static bool is_stored(const struct eval_context *context, const struct location_list *list,
		      uint64_t offset)
{
	struct question question = {context, list, offset};

	return context->address != context->copy->instance.entry &&
	       graph_node_at(body_graph(context->copy->body), context->address) != NO_FLOW_NODE &&
	       !(body_search_back(context->copy->body, context->address, find_entry_before_store,
				  &question) &
		 (SEARCH_HAS_FOUND | SEARCH_HAS_REACHED_ENTRY));
}

static bool is_argument_register(uint64_t number)
{
	return memchr(arch->registers->arguments, (int)number, arch->registers->argument_count);
}

static enum search_step find_other_address(uint32_t before, uint32_t node, void *context)
{
	const struct question *question = context;
	const struct decoded_instruction *instruction =
		&body_graph(question->context->copy->body)->nodes[before].instruction;
	CLEANUP_ARENA struct arena scratch = {0};
	size_t size = 0;
	const uint8_t *code =
		binary_bytes_at(question->context->info->binary, instruction->address, &size);
	const struct instruction_effect effect = effect_of(&scratch, code, size);
	const bool sets = effect.is_known && effect.written == question->number;

	(void)node;
	if (is_argument_register(question->number) ? sets || instruction->is_call
						   : sets && effect.value->kind != EXPR_REGISTER)
		return SEARCH_FOUND;
	return sets ? SEARCH_NO_FURTHER : SEARCH_ON;
}

/*
 * Whether the register has an address that the caller passed. On every path here an argument's
 * register must be as it came, and any other have been last set by a copy of a register.
 */
static bool holds_passed_address(const struct eval_context *context, uint64_t number)
{
	struct question question = {context, .number = number};

	return graph_node_at(body_graph(context->copy->body), context->address) != NO_FLOW_NODE &&
	       !(body_search_back(context->copy->body, context->address, find_other_address,
				  &question) &
		 (SEARCH_HAS_FOUND |
		  (is_argument_register(number) ? 0 : SEARCH_HAS_REACHED_ENTRY)));
}

static bool is_filled(const struct eval_context *context, const struct die *die,
		      const struct location_list *list, const struct stack_slot *slot)
{
	struct stack_slot frame;
	bool has_frame = slot_of(frame_address_at(context->info, context->address), &frame);

	/* The caller has filled what lies above the frame. */
	if (has_frame && !frame.is_indirect && frame.base == slot->base &&
	    slot->offset >= frame.offset)
		return true;
	if (die_tag(die) != DW_TAG_formal_parameter ||
	    !body_statements(context->copy->body)->is_optimized)
		return !is_in_prologue(context);
	/* What a register other than the frame's points at is the caller's own object. */
	if (has_frame && slot->base != frame.base && slot->base != arch->registers->stack_pointer &&
	    !slot->offset && !slot->is_indirect)
		return holds_passed_address(context, slot->base);
	uint64_t size = slot->is_indirect ? WORD_SIZE : type_size(die_type(context->info, die));

	return is_stored(context, list, 0) &&
	       (size <= WORD_SIZE || is_stored(context, list, WORD_SIZE));
}

/*
 * LLVM reckons some slots from the stack pointer itself, as that is once the frame is made. So they
 * are elsewhere in the prologue, and wherever the frame is still to come or has gone.
 */
static bool has_made_frame(const struct eval_context *context)
{
	struct stack_slot frame;

	return !is_in_prologue(context) &&
	       !(slot_of(frame_address_at(context->info, context->address), &frame) &&
		 frame.base == arch->registers->stack_pointer &&
		 frame.offset == (int64_t)arch->return_address_size);
}

/* The same holds in LLVM's lists, even in an entry that begins before the frame is made. */
static bool counts_from_absent_frame(const struct eval_context *context,
				     const struct location_list *list)
{
	const struct location_entry *item =
		context->copy && list->unit->is_from_clang
			? location_list_entry(list, context->address, context->view)
			: NULL;

	return item && names_stack_pointer(list, item) &&
	       !is_frame_in_register(context, arch->registers->stack_pointer);
}

/* Whether the location stays the same wherever the program is. */
static bool location_is_static(const struct location *location)
{
	vector_for_each(piece, &location->pieces)
		if (!location_is_static(&piece->location))
			return false;
	if (location->target)
		return location_is_static(location->target);
	return !expr_contains(location->expr, EXPR_REGISTER);
}

static struct location constant_location(struct debug_info *info, const struct die *die,
					 struct die_attribute *attribute)
{
	struct dwarf_unit *unit = attribute->unit;

	struct string_sections strings = file_strings(unit->file);
	struct form_value value = attribute->value;
	const char *text = form_string(&strings, &unit->header.encoding, unit->string_base, &value);

	if (!text && !value.block.data)
		return (struct location){.kind = LOCATION_VALUE,
					 .expr = expr_constant(&info->arena, value.number)};
	if (!text)
		return location_of_bytes(&info->arena, value.block);
	struct location bytes = location_of_bytes(
		&info->arena, (struct bytes){(const uint8_t *)text, strlen(text) + 1});

	if (type_strip(die_type(info, die))->kind != TYPE_POINTER)
		return bytes;
	return (struct location){.kind = LOCATION_POINTS_TO,
				 .target = arena_copy(&info->arena, &bytes, sizeof(bytes))};
}

static struct location as_tracked(struct location location)
{
	location.is_tracked = true;
	vector_for_each(piece, &location.pieces)
		piece->location.is_tracked = true;
	return location;
}

static struct location listed_location(const struct eval_context *context, const struct die *die,
				       const struct location_list *list, bool is_in_scope)
{
	if (!list->is_single)
		return counts_from_absent_frame(context, list)
			       ? nowhere
			       : as_tracked(without_contradicted(context,
								 die_type(context->info, die), list,
								 evaluate_list));

	struct location location = evaluate_list(context, list);
	struct stack_slot slot;

	if (location_is_static(&location))
		return location;
	if (names_stack_pointer(list, list->entries.items) && !has_made_frame(context))
		return nowhere;
	if (!is_in_scope || (location.kind == LOCATION_MEMORY && slot_of(location.expr, &slot) &&
			     !is_filled(context, die, list, &slot)))
		return nowhere;
	return location;
}

/* clang gives a static member's first value as a constant, even if the member is not one. */
static bool is_only_first_value(const struct die *die)
{
	struct die type = die_declaration(die);

	if (!die_has(&type, DW_AT_declaration) || !die_has(&type, DW_AT_const_value))
		return false;
	for (unsigned int depth = 0;
	     depth < MAX_DIE_DEPTH && die_reference(&type, DW_AT_type, &type); depth++) {
		if (die_tag(&type) != DW_TAG_typedef && die_tag(&type) != DW_TAG_volatile_type)
			break;
	}
	return die->unit->is_from_clang && die_tag(&type) != DW_TAG_const_type;
}

struct location die_location(const struct eval_context *context, const struct die *die,
			     bool is_in_scope)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct debug_info *info = context->info;
	struct location_list list;
	struct die_attribute attribute;

	if (location_list_read(die, DW_AT_location, &scratch, &list)) {
		const struct location location = listed_location(context, die, &list, is_in_scope);

		return counts_from_callers_frame(context, &location) ? nowhere : location;
	}
	if (die_find(die, DW_AT_const_value, &attribute) && !is_only_first_value(die))
		return constant_location(info, die, &attribute);
	/* A static variable's address is given once, in the abstract function. */
	struct die origin = die_origin(die);

	if (location_list_read(&origin, DW_AT_location, &scratch, &list) && list.is_single)
		return listed_location(context, &origin, &list, false);
	return nowhere;
}

struct early_value die_early_value(const struct eval_context *context, const struct die *die,
				   uint32_t line)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct location_list list;

	return die->unit->is_from_clang && location_list_read(die, DW_AT_location, &scratch, &list)
		       ? early_value_at(context, &list, evaluate_list, line)
		       : (struct early_value){0};
}
