/*
 * A location list says exactly where it holds. A single expression claims to hold in all of its
 * scope, which for a stack slot is untrue until the function has made the slot and stored the
 * parameter there.
 */
#include "dwarf/location.h"

#include "arch/registers.h"
#include "dwarf/entry.h"
#include "dwarf/frames.h"
#include "dwarf/graph.h"
#include "dwarf/lists.h"
#include "dwarf/statements.h"
#include "dwarf/types.h"

struct slot {
	uint64_t base; /* a register */
	int64_t offset;
	bool is_indirect; /* it holds the object's address */
};

static const struct location nowhere = {.kind = LOCATION_NONE};

static bool slot_of(const struct expr *address, struct slot *slot)
{
	*slot = (struct slot){0};
	while (address) {
		if (address->kind == EXPR_LOAD)
			*slot = (struct slot){.offset = (int64_t)address->number,
					      .is_indirect = true};
		else if (address->kind == EXPR_ADD && address->right->kind == EXPR_CONSTANT)
			slot->offset = (int64_t)address->right->number;
		else
			break;
		address = address->left;
	}
	if (!address || address->kind != EXPR_REGISTER)
		return false;
	slot->base = address->number;
	return true;
}

static bool is_in_prologue(const struct site *site)
{
	struct body *body = site->copy->body;

	return site->address >= body_root(body)->instance.entry &&
	       site->address < body_statements(body)->prologue_end;
}

static struct location evaluate_list(const struct site *site, const struct location_list *list)
{
	vector_for_each(item, &list->entries)
		if (location_entry_holds(item, site->address, site->view))
			return evaluate_location(site, list->unit, item->expression);
	return nowhere;
}

/* clang names a register, which is the base only between the prologue and an epilogue. */
static bool is_frame_in_register(const struct site *site, uint64_t number)
{
	const struct expr *frame = frame_address_at(site->info, site->address);
	struct body *body = site->copy->body;
	struct slot now, before;

	if (!slot_of(frame, &now))
		return !is_in_prologue(site);
	if (number != REGISTER_STACK_POINTER)
		return now.base != REGISTER_STACK_POINTER;
	if (is_in_prologue(site))
		return false;
	frame = frame_address_at(site->info, body_statements(body)->prologue_end);
	return !slot_of(frame, &before) || (now.base == before.base && now.offset >= before.offset);
}

const struct expr *frame_base_at(const struct site *site)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct site inner = *site;
	struct location_list list;

	if (!site->copy || !location_list_read(site->info, &body_root(site->copy->body)->entry,
					       DW_AT_frame_base, &scratch, &list))
		return expr_unavailable();
	inner.depth++;
	struct location base = evaluate_list(&inner, &list);

	if (!base.expr || (base.kind == LOCATION_VALUE && base.expr->kind == EXPR_REGISTER &&
			   !is_frame_in_register(site, base.expr->number)))
		return expr_unavailable();
	return base.expr;
}

static bool stores_to(const struct site *site, const struct location_list *list,
		      const struct decoded_instruction *instruction, int64_t offset)
{
	struct site there = *site;
	struct slot slot;

	there.address = instruction->address;
	if (!instruction->store_size || !slot_of(evaluate_list(&there, list).expr, &slot))
		return false;
	return slot.base == instruction->store_register &&
	       (uint64_t)slot.offset + (uint64_t)offset - (uint64_t)instruction->store_offset <
		       instruction->store_size;
}

/* Whether every way from the copy's entry to the site stores to the byte at `offset` in the slot.
 */
static bool is_stored(const struct site *site, const struct location_list *list, int64_t offset)
{
	const struct graph *graph = body_graph(site->copy->body);
	uint32_t first = graph_step_at(graph, site->address);
	CLEANUP_ARENA struct arena scratch = {0};
	bool *seen = arena_alloc(&scratch, graph->count, sizeof(*seen));
	step_vector pending = {0}, predecessors = {0};

	if (first == NO_STEP)
		return false;
	vector_push(&scratch, &pending, first);
	while (pending.count) {
		uint32_t step = pending.items[--pending.count];
		uint64_t address = graph->steps[step].instruction.address;

		if (address == site->copy->instance.entry ||
		    address == body_root(site->copy->body)->instance.entry)
			return false;
		graph_predecessors(graph, step, &scratch, &predecessors);
		vector_for_each(before, &predecessors) {
			if (!seen[*before] &&
			    !stores_to(site, list, &graph->steps[*before].instruction, offset))
				vector_push(&scratch, &pending, *before);
			seen[*before] = true;
		}
	}
	return true;
}

static bool is_filled(const struct site *site, Dwarf_Die *entry, const struct location_list *list,
		      const struct slot *slot)
{
	struct slot frame;
	bool has_frame = slot_of(frame_address_at(site->info, site->address), &frame);

	/* The caller has filled what lies above the frame. */
	if (has_frame && !frame.is_indirect && frame.base == slot->base &&
	    slot->offset >= frame.offset)
		return true;
	if (dwarf_tag(entry) != DW_TAG_formal_parameter ||
	    !body_statements(site->copy->body)->is_optimized)
		return !is_in_prologue(site);
	/* Through any other register, it is the caller's own object that was passed by reference.
	 */
	if (has_frame && slot->base != frame.base && slot->base != REGISTER_STACK_POINTER)
		return true;
	uint64_t size = slot->is_indirect ? WORD_SIZE : type_size(entry_type(site->info, entry));

	return is_stored(site, list, 0) && (size <= WORD_SIZE || is_stored(site, list, WORD_SIZE));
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

static struct location constant_location(struct debug_info *info, Dwarf_Die *entry,
					 Dwarf_Attribute *attribute)
{
	struct unit *unit = unit_of(info, attribute->cu);

	if (!unit)
		return nowhere;
	struct string_sections strings = file_strings(unit->file);
	struct form_value value = attribute_value(unit, attribute);
	const char *text = form_string(&strings, &unit->header.encoding, unit->string_base, &value);

	if (!text && !value.block.data)
		return (struct location){.kind = LOCATION_VALUE,
					 .expr = expr_constant(&info->arena, value.number)};
	if (!text)
		return location_of_bytes(&info->arena, value.block);
	struct location bytes = location_of_bytes(
		&info->arena, (struct bytes){(const uint8_t *)text, strlen(text) + 1});

	if (type_strip(entry_type(info, entry))->kind != TYPE_POINTER)
		return bytes;
	return (struct location){.kind = LOCATION_POINTS_TO,
				 .target = arena_copy(&info->arena, &bytes, sizeof(bytes))};
}

static struct location listed_location(const struct site *site, Dwarf_Die *entry,
				       const struct location_list *list, bool is_in_scope)
{
	struct location location = evaluate_list(site, list);
	struct slot slot;

	if (!list->is_single || location_is_static(&location))
		return location;
	if (!is_in_scope || (location.kind == LOCATION_MEMORY && slot_of(location.expr, &slot) &&
			     !is_filled(site, entry, list, &slot)))
		return nowhere;
	return location;
}

struct location entry_location(const struct site *site, Dwarf_Die *entry, bool is_in_scope)
{
	CLEANUP_ARENA struct arena scratch = {0};
	struct debug_info *info = site->info;
	struct location_list list;
	Dwarf_Attribute attribute;

	if (location_list_read(info, entry, DW_AT_location, &scratch, &list))
		return listed_location(site, entry, &list, is_in_scope);
	if (entry_find(info, entry, DW_AT_const_value, &attribute))
		return constant_location(info, entry, &attribute);
	/* A static variable's address is given once, in the abstract function. */
	Dwarf_Die origin = entry_origin(info, entry);

	if (location_list_read(info, &origin, DW_AT_location, &scratch, &list) && list.is_single)
		return listed_location(site, &origin, &list, false);
	return nowhere;
}
