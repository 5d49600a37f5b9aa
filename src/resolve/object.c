#include "resolve/object.h"

#include "type/builtin.h"

struct object object_value(const struct expr *value, const struct type *type)
{
	bool is_known = value->kind != EXPR_UNAVAILABLE;

	return (struct object){
		.type = type,
		.location = {.kind = is_known ? LOCATION_VALUE : LOCATION_NONE, .expr = value}};
}

struct object object_memory(const struct expr *address, const struct type *type)
{
	struct object object = object_value(address, type);

	if (object.location.kind != LOCATION_NONE)
		object.location.kind = LOCATION_MEMORY;
	return object;
}

struct object object_constant(struct arena *arena, uint64_t number, bool is_negative)
{
	const bool is_signed = is_negative || number <= INT64_MAX;
	const bool is_int = is_signed && (int64_t)number == (int32_t)number;
	struct object object = object_value(expr_constant(arena, number),
					    type_integer(is_int ? 32 : 64, is_signed));

	object.is_constant = true;
	return object;
}

/* Makes an object that lies within one piece that piece's own, and one in no piece unavailable. */
static void narrow(struct object *object, uint64_t bits)
{
	const struct location whole = object->location;
	uint64_t first = object->first_bit;
	bool overlaps = false;

	vector_for_each(piece, &whole.pieces) {
		if (piece->first_bit <= first && first + bits <= piece->first_bit + piece->bits) {
			object->location = piece->location;
			object->first_bit -= piece->first_bit;
			return;
		}
		overlaps |=
			piece->first_bit < first + bits && first < piece->first_bit + piece->bits;
	}
	if (!overlaps)
		object->location = (struct location){0};
}

struct object object_part(struct arena *arena, const struct object *whole, uint64_t first_bit,
			  uint32_t bits, const struct type *type)
{
	struct object part = {.type = type,
			      .location = whole->location,
			      .first_bit = whole->first_bit + first_bit,
			      .bits = bits,
			      .space = whole->space,
			      .at_entry = whole->at_entry};
	uint64_t size = bits ?: type ? 8 * type_size(type) : 64;

	if (part.location.kind == LOCATION_PIECES)
		narrow(&part, size);
	if ((part.location.kind == LOCATION_VALUE && part.first_bit >= 64) ||
	    (part.location.kind == LOCATION_POINTS_TO && part.first_bit))
		part.location = (struct location){0};
	/* A bitfield keeps its distance from the struct, which shows how to align its load. */
	if (part.location.kind == LOCATION_MEMORY && !bits) {
		part.location.expr = expr_offset(arena, part.location.expr,
						 (uint64_t)((int64_t)part.first_bit >> 3));
		part.first_bit %= 8;
	}
	return part;
}

struct object object_target(struct arena *arena, const struct object *pointer,
			    const struct type *type)
{
	if (pointer->location.kind != LOCATION_POINTS_TO) {
		struct object target =
			object_memory(expr_not_null(arena, object_number(arena, pointer)), type);

		target.may_run_on = true;
		return target;
	}
	const struct object whole = {.location = *pointer->location.target,
				     .at_entry = pointer->at_entry};

	return object_part(arena, &whole, 8 * pointer->location.offset, 0, type);
}

struct object object_member(struct arena *arena, const struct object *whole,
			    const struct member *member)
{
	return object_part(arena, whole, member->first_bit, member->bits, member->type);
}

static struct location location_if(struct arena *arena, struct location location,
				   const struct expr *condition)
{
	if (location.kind == LOCATION_VALUE || location.kind == LOCATION_MEMORY) {
		location.expr = expr_select(arena, condition, location.expr, expr_unavailable());
		return location.expr->kind == EXPR_UNAVAILABLE ? (struct location){0} : location;
	}
	if (location.kind == LOCATION_POINTS_TO) {
		const struct location target = location_if(arena, *location.target, condition);

		location.target = arena_copy(arena, &target, sizeof(target));
	} else if (location.pieces.count) {
		location.pieces.items =
			arena_copy(arena, location.pieces.items,
				   location.pieces.count * sizeof(*location.pieces.items));
		location.pieces.capacity = location.pieces.count;
		vector_for_each(piece, &location.pieces)
			piece->location = location_if(arena, piece->location, condition);
	}
	return location;
}

struct object object_if(struct arena *arena, const struct object *object,
			const struct expr *condition)
{
	struct object guarded = *object;

	guarded.location = location_if(arena, object->location, condition);
	return guarded;
}

struct object object_in_place(const struct object *object)
{
	struct object in_place = *object;

	in_place.at_entry = false;
	return in_place;
}

bool has_members(const struct type *type)
{
	return type &&
	       (type_strip(type)->kind == TYPE_STRUCT || type_strip(type)->kind == TYPE_UNION);
}

enum type_kind object_type_kind(const struct object *object)
{
	return object->type ? type_strip(object->type)->kind : TYPE_INTEGER;
}

bool object_is_aggregate(const struct object *object)
{
	enum type_kind kind = object_type_kind(object);

	return kind == TYPE_ARRAY || kind == TYPE_STRUCT || kind == TYPE_UNION;
}

bool object_is_open_ended(const struct object *array)
{
	return type_strip(array->type)->count <= (array->may_run_on ? 1 : 0);
}

bool object_is_number(const struct object *object)
{
	enum type_kind kind = object_type_kind(object);

	return object->kind == OBJECT_DATA && object_width(object) - 1 < 64 &&
	       (kind == TYPE_INTEGER || kind == TYPE_BOOL || kind == TYPE_ENUM ||
		kind == TYPE_POINTER);
}

bool object_is_signed(const struct object *object)
{
	return object->type && type_strip(object->type)->is_signed;
}

bool object_is_big_endian(const struct object *object)
{
	return object->type && !object->bits && object_type_kind(object) == TYPE_INTEGER &&
	       (type_has_typedef(object->type, "__be16") ||
		type_has_typedef(object->type, "__be32") ||
		type_has_typedef(object->type, "__be64"));
}

uint32_t object_width(const struct object *object)
{
	if (object->bits || !object->type)
		return object->bits ?: 64;
	return 8 * (uint32_t)SMALLER(type_size(object->type), UINT32_MAX / 8);
}

static const struct expr *join(struct arena *arena, const struct expr *low, uint32_t low_bits,
			       const struct expr *high)
{
	return expr_binary(
		arena, EXPR_OR, false, low,
		expr_binary(arena, EXPR_SHIFT_LEFT, false, high, expr_constant(arena, low_bits)));
}

/*
 * Reads bits with the smallest aligned load that holds them, so that nothing past the object is
 * touched.
 */
static const struct expr *memory_bits(struct arena *arena, const struct expr *address,
				      enum memory_space space, uint64_t first, uint32_t count)
{
	for (uint32_t size = 1; size <= 8; size *= 2) {
		uint32_t skipped = (uint32_t)(first % (8 * size));

		if (skipped + count <= 8 * size)
			return expr_bits(
				arena,
				expr_load(arena, expr_offset(arena, address, (first - skipped) / 8),
					  size, space),
				skipped, count, false);
	}
	uint32_t low = 64 - (uint32_t)(first % 64);

	return join(arena, memory_bits(arena, address, space, first, low), low,
		    memory_bits(arena, address, space, first + low, count - low));
}

static const struct expr *location_bits(struct arena *arena, const struct location *location,
					enum memory_space space, uint64_t first, uint32_t count)
{
	if (location->kind == LOCATION_VALUE && first < 64)
		return expr_bits(arena, location->expr, (uint32_t)first, count, false);
	if (location->kind == LOCATION_MEMORY)
		return memory_bits(arena, location->expr, space, first, count);
	vector_for_each(piece, &location->pieces) {
		if (first < piece->first_bit || first >= piece->first_bit + piece->bits)
			continue;
		uint32_t here = (uint32_t)SMALLER(count, piece->first_bit + piece->bits - first);
		const struct expr *low = location_bits(arena, &piece->location, space,
						       first - piece->first_bit, here);

		if (here == count)
			return low;
		return join(arena, low, here,
			    location_bits(arena, location, space, first + here, count - here));
	}
	return expr_unavailable();
}

static const struct expr *read_object(struct arena *arena, const struct object *object,
				      uint32_t count, bool is_signed)
{
	const struct expr *value =
		location_bits(arena, &object->location, object->space, object->first_bit, count);

	if (is_signed)
		value = expr_bits(arena, value, 0, count, true);
	return object->at_entry ? expr_at_entry(arena, value) : value;
}

const struct expr *object_bits(struct arena *arena, const struct object *object, uint32_t count)
{
	return read_object(arena, object, count, false);
}

const struct expr *object_number(struct arena *arena, const struct object *object)
{
	uint32_t width = object_width(object);

	if (width == 0 || width > 64)
		return expr_unavailable();
	return read_object(arena, object, width, object_is_signed(object));
}

const struct expr *object_address(struct arena *arena, const struct object *object)
{
	if (object->location.kind == LOCATION_NONE)
		return expr_unavailable();
	if (object->location.kind != LOCATION_MEMORY || object->at_entry || object->bits)
		return NULL;
	return expr_offset(arena, object->location.expr, object->first_bit / 8);
}
