/*
 * Whole structs, unions and arrays. One in memory is copied once and its parts are shown from the
 * copy; one in registers or pieces is captured a number at a time.
 */
#include "resolve/show_aggregate.h"

#include "resolve/show_text.h"
#include "resolve/types.h"

enum {
	X87_BITS = 80,
	MAX_ELEMENTS = 256, /* shown of an array */
	MAX_STRINGS = 16,   /* `const char *` parts that one value follows; the rest are pointers */
	/* Leaves the last open struct or array of every level room to close. */
	MAX_FORMATS = PLAN_MAX_FORMATS - 2 * PLAN_MAX_FORMAT_DEPTH,
};

struct aggregate_walk {
	struct formatter *formatter;
	const struct show *show;
	bool is_copied;
	uint32_t capture, copied_bits;
};

/* A part of the value, and where in the copy it is. */
struct aggregate_part {
	struct object object;
	uint64_t first_bit;
	uint32_t depth;
	bool in_union; /* it may hold another member's bytes, so no pointer in it is followed */
};

static struct error *show_part(struct aggregate_walk *walk, const struct aggregate_part *part,
			       struct plan_format *out);

static struct aggregate_part sub_part(const struct aggregate_walk *walk,
				      const struct aggregate_part *whole, uint64_t first_bit,
				      uint32_t bits, const struct type *type)
{
	return (struct aggregate_part){.object = object_part(walk->formatter->scope->arena,
							     &whole->object, first_bit, bits, type),
				       .first_bit = whole->first_bit + first_bit,
				       .depth = whole->depth + 1,
				       .in_union = whole->in_union ||
						   object_type_kind(&whole->object) == TYPE_UNION};
}

static bool has_room(const struct aggregate_walk *walk, const struct aggregate_part *part)
{
	uint64_t needed = object_is_aggregate(&part->object) && !is_text_by_default(&part->object)
				  ? 0
				  : object_width(&part->object);

	return walk->formatter->formats < MAX_FORMATS && part->depth < PLAN_MAX_FORMAT_DEPTH - 1 &&
	       (walk->is_copied ? part->first_bit + needed <= walk->copied_bits
				: walk->formatter->site->captures.count < PLAN_MAX_CAPTURES);
}

static struct error *add_child(struct aggregate_walk *walk, const struct aggregate_part *part,
			       const char *name, struct plan_format *parent)
{
	struct plan_format child;

	if (parent->is_cut || !has_room(walk, part)) {
		parent->is_cut = true;
		return NULL;
	}
	TRY(show_part(walk, part, &child));
	child.name = name;
	vector_push(walk->formatter->scope->arena, &parent->children, child);
	return NULL;
}

static struct error *add_members(struct aggregate_walk *walk, const struct aggregate_part *whole,
				 struct plan_format *out)
{
	const struct type *type = whole->object.type;
	const member_vector *members;

	TRY(scope_complete(walk->formatter->scope, &type));
	TRY(type_members(type, &members));
	vector_for_each(member, members) {
		struct aggregate_part part =
			sub_part(walk, whole, member->first_bit, member->bits, member->type);
		bool is_nested = object_is_aggregate(&part.object);

		/* Padding has no name, and an open-ended array or a marker has no size. */
		if (object_width(&part.object) == 0 || (!member->name && !is_nested))
			continue;
		if (member->name)
			TRY(add_child(walk, &part, member->name, out));
		else if (part.depth < 2 * PLAN_MAX_FORMAT_DEPTH)
			TRY(add_members(walk, &part, out));
	}
	return NULL;
}

static struct error *add_elements(struct aggregate_walk *walk, const struct aggregate_part *whole,
				  struct plan_format *out)
{
	const struct type *array = type_strip(whole->object.type);

	for (uint64_t i = 0; i < array->count && !out->is_cut; i++) {
		struct aggregate_part part =
			sub_part(walk, whole, 8 * i * type_size(array->target), 0, array->target);

		out->is_cut = i == MAX_ELEMENTS;
		TRY(add_child(walk, &part, NULL, out));
	}
	return NULL;
}

/* Points `format`, whose kind and width are set, at the part's bits. */
static struct plan_format place_leaf(struct aggregate_walk *walk, const struct aggregate_part *part,
				     struct plan_format format)
{
	if (walk->is_copied) {
		format.capture = walk->capture;
		format.first_bit = (uint32_t)part->first_bit;
		return format;
	}
	const struct expr *source = format.bits <= 64 ? object_bits(walk->formatter->scope->arena,
								    &part->object, format.bits)
						      : expr_unavailable();
	struct plan_format placed = show_capture(walk->formatter, format.kind, format.bits,
						 (struct capture){.source = source});

	format.capture = placed.capture;
	return placed.kind == FORMAT_UNAVAILABLE ? placed : format;
}

static struct error *show_part(struct aggregate_walk *walk, const struct aggregate_part *part,
			       struct plan_format *out)
{
	static const struct show by_default;
	const struct object *object = &part->object;
	struct formatter *formatter = walk->formatter;
	enum type_kind kind = object_type_kind(object);
	bool is_text = walk->show->kind == SHOW_DEFAULT && is_text_by_default(object);
	struct capture capture;

	formatter->formats++;
	*out = (struct plan_format){.kind = FORMAT_BYTES, .bits = object_width(object)};
	if (is_text && kind == TYPE_POINTER && !part->in_union &&
	    formatter->strings < MAX_STRINGS) {
		formatter->strings++;
		TRY(text_capture(formatter->scope, &by_default, *object, &capture));
		*out = show_capture(formatter, FORMAT_STRING, 0, capture);
		return NULL;
	}
	if (is_text && kind == TYPE_ARRAY && (walk->is_copied || out->bits <= 64)) {
		out->kind = FORMAT_STRING;
	} else if (object_is_aggregate(object)) {
		*out = (struct plan_format){.kind = kind == TYPE_ARRAY ? FORMAT_ARRAY
								       : FORMAT_STRUCT};
		return kind == TYPE_ARRAY ? add_elements(walk, part, out)
					  : add_members(walk, part, out);
	} else if (kind == TYPE_FLOAT && same_text(type_strip(object->type)->name, "long double") &&
		   out->bits >= X87_BITS) {
		*out = (struct plan_format){.kind = FORMAT_FLOAT, .bits = X87_BITS};
	} else if (!object_is_number(object) || !show_explicit_format(walk->show, object, out)) {
		show_number_format(object, out);
	}
	*out = place_leaf(walk, part, *out);
	return NULL;
}

struct error *show_aggregate(struct formatter *formatter, const struct show *show,
			     const struct object *object, struct plan_format *out)
{
	const struct expr *address = object_address(formatter->scope->arena, object);
	struct aggregate_walk walk = {.formatter = formatter, .show = show};
	struct aggregate_part whole = {.object = *object};

	if (object_type_kind(object) != TYPE_ARRAY)
		TRY(scope_complete(formatter->scope, &whole.object.type));
	uint32_t size = (uint32_t)SMALLER(type_size(whole.object.type), PLAN_MAX_BYTES);

	if (address && size) {
		*out = show_capture(formatter, FORMAT_BYTES, 0,
				    (struct capture){.kind = CAPTURE_BYTES,
						     .space = object->space,
						     .size = size,
						     .source = address});
		if (out->kind == FORMAT_UNAVAILABLE)
			return NULL;
		walk.is_copied = true;
		walk.capture = out->capture;
		walk.copied_bits = 8 * size;
	}
	return show_part(&walk, &whole, out);
}
