#include "dwarf/members.h"

#include "dwarf/body.h"
#include "dwarf/operation.h"
#include "dwarf/reference.h"

/* Go's own attribute, and two of the values of its reflect.Kind. */
enum {
	AT_GO_KIND = 0x2900,
	GO_KIND_SLICE = 23,
	GO_KIND_STRING = 24,
};

/* The steps by which the Itanium C++ ABI finds a virtual base. 0 if they are other steps. */
static uint16_t vtable_slot(const struct die *die, struct bytes block)
{
	static const uint8_t steps[] = {DW_OP_pick,  DW_OP_deref_size, DW_OP_constu,
					DW_OP_minus, DW_OP_deref_size, DW_OP_plus};
	struct byte_cursor cursor = cursor_at(block, 0);
	struct dwarf_operation operation;
	uint64_t slot = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		if (!operation_read(&cursor, &die->unit->header.encoding, &operation) ||
		    operation.code != steps[i])
			return 0;
		if (operation.code == DW_OP_constu)
			slot = operation.first;
	}
	return cursor_left(&cursor) || slot > UINT16_MAX ? 0 : (uint16_t)slot;
}

/* False if the member's place is computed in a way that is not known. */
static bool read_place(const struct die *die, struct member *member)
{
	struct dwarf_operation operation;
	struct die_attribute attribute;

	if (!die_attribute(die, DW_AT_data_member_location, &attribute))
		return true;
	struct form_value value = attribute.value;
	struct byte_cursor cursor = cursor_at(value.block, 0);

	if (!value.block.data) {
		member->first_bit = 8 * value.number;
		return true;
	}
	if (operation_read(&cursor, &die->unit->header.encoding, &operation) &&
	    operation.code == DW_OP_plus_uconst && !cursor_left(&cursor)) {
		member->first_bit = 8 * operation.first;
		return true;
	}
	member->vtable_slot = member->is_base ? vtable_slot(die, value.block) : 0;
	return member->vtable_slot;
}

/* Before DWARF 4, a bitfield is placed from the most significant bit of its storage. */
static uint64_t bitfield_offset(const struct die *die, const struct member *member)
{
	struct die_attribute attribute;
	uint64_t from_top;

	if (!die_attribute(die, DW_AT_bit_offset, &attribute) ||
	    !attribute_number(&attribute, &from_top))
		return die_number(die, DW_AT_data_bit_offset, 0);
	return 8 * die_number(die, DW_AT_byte_size, type_size(member->type)) - from_top -
	       member->bits;
}

/* False for a static member, which its class only declares. */
static bool read_member(const struct member_reader *reader, const struct die *die,
			struct member *member)
{
	*member = (struct member){.is_base = die_tag(die) == DW_TAG_inheritance};
	if (die_has(die, DW_AT_declaration) || !read_place(die, member))
		return false;
	member->name = die_string(die, DW_AT_name);
	member->type = reader->type_of(reader->info, die);
	member->alignment = (uint32_t)die_number(die, DW_AT_alignment, 0);
	member->bits = (uint32_t)die_number(die, DW_AT_bit_size, 0);
	member->first_bit += bitfield_offset(die, member);
	return true;
}

static void add_member(const struct member_reader *reader, struct type *type, const struct die *die)
{
	struct member member;

	if (!read_member(reader, die, &member))
		return;
	if (type->details)
		type->details->has_bases |= member.is_base;
	if (!member.vtable_slot)
		vector_push(&reader->info->arena, &type->members, member);
	else if (type->details)
		vector_push(&reader->info->arena, &type->details->virtual_bases, member);
}

/* Of a value of 128 bits it takes the low half. */
static bool read_variant(const struct member_reader *reader, const struct die *die, uint64_t bits,
			 struct variant *out)
{
	struct die_attribute attribute;
	struct die payload;

	*out = (struct variant){.is_default = !die_attribute(die, DW_AT_discr_value, &attribute)};
	if (!out->is_default && attribute.value.block.size >= sizeof(out->value))
		memcpy(&out->value, attribute.value.block.data, sizeof(out->value));
	else if (!out->is_default && !attribute_number(&attribute, &out->value))
		return false;
	if (bits && bits < 64)
		out->value &= (UINT64_C(1) << bits) - 1;
	return !die_has(die, DW_AT_discr_list) && die_first_child(die, &payload) &&
	       read_member(reader, &payload, &out->payload) && out->payload.name;
}

/* A part that does not tell its variants apart for sure is left with none. */
static void read_variant_part(const struct member_reader *reader, const struct die *die,
			      struct class_details *out)
{
	struct variant_part part = {0};
	size_t defaults = 0;
	struct variant variant;
	struct die child;

	out->has_variant_part = true;
	if (die_reference(die, DW_AT_discr, &child) &&
	    !read_member(reader, &child, &part.discriminant))
		return;

	const uint64_t bits = part.discriminant.type ? 8 * type_size(part.discriminant.type) : 0;

	for_each_child(child, die) {
		if (die_tag(&child) != DW_TAG_variant)
			continue;
		if (!read_variant(reader, &child, bits, &variant))
			return;
		defaults += variant.is_default;
		vector_push(&reader->info->arena, &part.variants, variant);
	}
	if (bits ? defaults <= (bits <= 64) : part.variants.count == 1 && defaults)
		out->choice = part;
}

static void add_children(const struct member_reader *reader, struct type *type,
			 const struct die *parent, bool is_pack)
{
	struct class_details *details = type->details;
	struct die child;

	for_each_child(child, parent) {
		int tag = die_tag(&child);

		if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
			add_member(reader, type, &child);
		else if (tag == DW_TAG_formal_parameter)
			vector_push(&reader->info->arena, &type->members,
				    (struct member){.name = die_string(&child, DW_AT_name),
						    .type = reader->type_of(reader->info, &child)});
		else if (tag == DW_TAG_GNU_formal_parameter_pack && !is_pack)
			add_children(reader, type, &child, true);
		else if (tag == DW_TAG_template_type_parameter && details && !details->argument)
			details->argument = reader->type_of(reader->info, &child);
		else if (tag == DW_TAG_variant_part && details)
			read_variant_part(reader, &child, details);
	}
}

void members_read(const struct member_reader *reader, const struct die *die, struct type *type)
{
	if (type->details) {
		const uint64_t go_kind = die_number(die, AT_GO_KIND, 0);

		*type->details =
			(struct class_details){.full_name = go_kind == GO_KIND_STRING  ? GO_STRING
							    : go_kind == GO_KIND_SLICE ? GO_SLICE
							    : !type->name              ? NULL
							    : go_kind                  ? type->name
								      : die_qualified_name(die)};
	}
	add_children(reader, type, die, false);
}
