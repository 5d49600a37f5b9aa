/*
 * Whole structs, unions and arrays. One in memory is copied once and its parts are shown from the
 * copy; one in registers or pieces is captured a number at a time. What a part refers to, such as
 * the elements of a vector, lies apart from the copy and has captures of its own.
 */
#include "resolve/show_aggregate.h"

#include "arch/architecture.h"
#include "resolve/base_classes.h"
#include "resolve/library_values.h"
#include "resolve/show_interface.h"
#include "resolve/show_text.h"
#include "resolve/types.h"

enum {
	X87_BITS = 80,
	MAX_ELEMENTS = 256, /* shown of an array */
	MAX_STRINGS = 16, /* texts and other memory that one value follows; the rest are pointers */
	MAX_FOLLOWED_DEPTH = 3,
	MAX_FOLLOWED_NODES =
		EXPR_MAX_NODES / 10, /* in an address that will be repeated in others */
	MAX_FOLLOWED_CAPTURES = 96,  /* of a value, past which it follows nothing more */
	MAX_COUNTED = 16,            /* elements shown of a sequence of more than numbers */
	MAX_INNER_COUNTED = 4,       /* of one that is a part of another */
	INTERFACE_DEPTH = 4,         /* of the formats around the value of a Go interface */
	COPY_STEP = 256,             /* bytes of followed memory that count as one text */
	/* Leaves the last open struct or array of every level room to close. */
	MAX_FORMATS = PLAN_MAX_FORMATS - 2 * PLAN_MAX_FORMAT_DEPTH,
};

struct aggregate_walk {
	struct formatter *formatter;
	const struct show *show;
	bool is_copied, is_in_interface;
	uint32_t capture, copied_bits;
};

/* A part of the value, and where in the copy it is. */
struct aggregate_part {
	struct object object;
	uint64_t first_bit;
	uint32_t depth;
	uint32_t followed; /* how many pointers and variants lead to it */
	bool in_union;     /* it may hold another member's bytes, so no pointer in it is followed */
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
				       .followed = whole->followed,
				       .in_union = whole->in_union ||
						   object_type_kind(&whole->object) == TYPE_UNION};
}

static bool has_captures_left(const struct formatter *formatter, const struct aggregate_part *part)
{
	const size_t count = formatter->site->captures.count;

	return count < PLAN_MAX_CAPTURES &&
	       (!part->followed || count - formatter->first_capture < MAX_FOLLOWED_CAPTURES);
}

static bool has_room(const struct aggregate_walk *walk, const struct aggregate_part *part)
{
	const bool is_char_array =
		object_type_kind(&part->object) == TYPE_ARRAY && is_text_by_default(&part->object);
	uint64_t needed = object_is_aggregate(&part->object) && !is_char_array
				  ? 0
				  : object_width(&part->object);

	return walk->formatter->formats < MAX_FORMATS && part->depth < PLAN_MAX_FORMAT_DEPTH - 1 &&
	       (walk->is_copied ? part->first_bit + needed <= walk->copied_bits
				: has_captures_left(walk->formatter, part));
}

static bool may_follow(const struct aggregate_walk *walk, const struct aggregate_part *part)
{
	const struct formatter *formatter = walk->formatter;

	return !formatter->is_raw && !part->in_union && part->followed < MAX_FOLLOWED_DEPTH &&
	       formatter->strings < MAX_STRINGS &&
	       expr_size(part->object.location.expr) <= MAX_FOLLOWED_NODES &&
	       formatter->site->captures.count - formatter->first_capture < MAX_FOLLOWED_CAPTURES;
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

		if (member->is_base)
			continue;
		if (type_strip(member->type)->is_declaration) {
			CLEANUP_ERROR struct error *undefined =
				scope_complete(walk->formatter->scope, &part.object.type);

			if (undefined && member->name && walk->formatter->formats++ < MAX_FORMATS)
				vector_push(walk->formatter->scope->arena, &out->children,
					    (struct plan_format){.kind = FORMAT_UNAVAILABLE,
								 .name = member->name});
		}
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

/* A class's members, and for each the subobject that it is in. */
struct class_walk {
	subobject_vector subobjects;
	VECTOR(size_t) owners;
};

static bool is_repeated(const struct class_walk *class, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (is_same_subobject(&class->subobjects.items[i], &class->subobjects.items[index]))
			return true;
	}
	return false;
}

/* Bases go before the class that derives from them. One with no definition leaves a gap. */
static struct error *add_subobject(struct aggregate_walk *walk, const struct aggregate_part *whole,
				   struct class_walk *class, size_t index, struct plan_format *out)
{
	const struct subobject *subobject = &class->subobjects.items[index];
	struct aggregate_walk apart = {.formatter = walk->formatter, .show = walk->show};
	struct aggregate_part part = *whole;

	for (size_t base = index + 1; base < class->subobjects.count; base++) {
		if (class->subobjects.items[base].derived == index && !is_repeated(class, base))
			TRY(add_subobject(walk, whole, class, base, out));
	}
	part.object = subobject->object;
	part.first_bit += subobject->first_bit;
	part.followed += subobject->shared != NULL;
	if (type_strip(part.object.type)->is_declaration)
		vector_push(
			walk->formatter->scope->arena, &out->children,
			(struct plan_format){.kind = FORMAT_UNAVAILABLE, .name = subobject->name});
	else
		TRY(add_members(subobject->shared ? &apart : walk, &part, out));
	while (class->owners.count < out->children.count)
		vector_push(walk->formatter->scope->arena, &class->owners, index);
	return NULL;
}

/* Members of one name are told apart by their bases, as in A::tag. */
static struct error *add_class(struct aggregate_walk *walk, const struct aggregate_part *whole,
			       struct plan_format *out)
{
	struct arena *arena = walk->formatter->scope->arena;
	struct class_walk class = {0};
	struct table uses = {0};

	TRY(scope_subobjects(walk->formatter->scope, &whole->object, &class.subobjects));
	TRY(add_subobject(walk, whole, &class, 0, out));
	vector_for_each(child, &out->children) {
		void **slot = table_slot_string(arena, &uses, child->name);

		*slot = *slot ? (void *)&uses : child;
	}
	for (size_t i = 0; i < class.owners.count; i++) {
		struct plan_format *child = &out->children.items[i];

		if (table_get_string(&uses, child->name) != &uses)
			continue;
		for (size_t at = class.owners.items[i]; at; at = class.subobjects.items[at].derived)
			child->name = arena_printf(arena, "%s::%s", class.subobjects.items[at].name,
						   child->name);
	}
	return NULL;
}

/* A struct that fills room with nothing that is known, such as a variant part, is not empty. */
static struct error *show_struct(struct aggregate_walk *walk, const struct aggregate_part *part,
				 struct plan_format *out)
{
	*out = (struct plan_format){.kind = FORMAT_STRUCT};
	TRY(type_details(part->object.type)->has_bases ? add_class(walk, part, out)
						       : add_members(walk, part, out));
	if (!out->children.count && !out->is_cut && type_strip(part->object.type)->details &&
	    (type_size(part->object.type) > 1 || type_details(part->object.type)->has_variant_part))
		out->kind = FORMAT_UNAVAILABLE;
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

/* Shows what `from` leads to. */
static struct error *show_apart(const struct aggregate_walk *walk,
				const struct aggregate_part *from, const struct object *object,
				uint32_t depth, struct plan_format *out)
{
	return show_part(&(struct aggregate_walk){.formatter = walk->formatter,
						  .show = walk->show,
						  .is_in_interface = walk->is_in_interface},
			 &(struct aggregate_part){
				 .object = *object, .depth = depth, .followed = from->followed + 1},
			 out);
}

static bool show_as_number(const struct show *show, const struct object *object,
			   struct plan_format *out)
{
	return (object_is_number(object) && show_explicit_format(show, object, out)) ||
	       show_number_format(object, out);
}

/* Numbers are copied as one run. Other elements are read one by one, and so only the first few. */
static struct error *show_elements(struct aggregate_walk *walk, const struct aggregate_part *part,
				   const struct library_type *library, struct plan_format *out)
{
	struct formatter *formatter = walk->formatter;
	struct scope *scope = formatter->scope;
	struct arena *arena = scope->arena;
	const struct expr *length =
		show_safe_length(arena, library_length(arena, &part->object, library), true);
	const struct object pointer = library_pointer(scope, &part->object, library);
	const struct object first = object_memory(object_number(arena, &pointer), library->element);
	const uint64_t most = part->followed ? MAX_INNER_COUNTED : MAX_COUNTED;
	struct plan_format child;

	if (!is_text_by_default(&first) && !scope_referent(scope, &first).reference &&
	    show_as_number(walk->show, &first, &child)) {
		formatter->strings++;
		*out = show_sequence(formatter, &first, length, child.bits, child);
		return NULL;
	}
	*out = show_capture(formatter, FORMAT_COUNTED, 64, (struct capture){.source = length});
	for (uint64_t i = 0;
	     out->kind == FORMAT_COUNTED && i < most && may_follow(walk, part) &&
	     formatter->formats < MAX_FORMATS && part->depth < PLAN_MAX_FORMAT_DEPTH - 2;
	     i++) {
		const struct object element =
			library_element(scope, &part->object, library, expr_constant(arena, i));

		TRY(show_apart(walk, part, &element, part->depth + 1, &child));
		vector_push(arena, &out->children, child);
	}
	return NULL;
}

static struct error *show_payload(struct aggregate_walk *walk, const struct aggregate_part *whole,
				  const struct variant_part *choice, const struct variant *variant,
				  struct plan_format *out)
{
	const char *name = variant->payload.name;

	walk->formatter->formats++;
	*out = (struct plan_format){.kind = FORMAT_STRUCT, .text = NO_VALUE_WORD};
	if (!variant->payload.type)
		return NULL;

	struct aggregate_part part =
		sub_part(walk, whole, variant->payload.first_bit, 0, variant->payload.type);

	part.object =
		variant_payload(walk->formatter->scope->arena, &whole->object, choice, variant);
	if (!name)
		return show_part(walk, &part, out);
	*out = (struct plan_format){.kind = FORMAT_STRUCT, .name = name};
	TRY(add_members(walk, &part, out));
	if (!out->children.count || !same_text(out->children.items->name, "__0"))
		return NULL;
	out->kind = FORMAT_ARRAY;
	vector_for_each(field, &out->children)
		field->name = NULL;
	return NULL;
}

static struct error *show_variants(struct aggregate_walk *walk, const struct aggregate_part *whole,
				   const struct variant_part *choice, struct plan_format *out)
{
	struct formatter *formatter = walk->formatter;
	struct arena *arena = formatter->scope->arena;
	struct plan_format payload, otherwise = {0};

	*out = (struct plan_format){.kind = FORMAT_UNAVAILABLE};
	if (formatter->formats + 2 * choice->variants.count >= MAX_FORMATS ||
	    whole->depth >= PLAN_MAX_FORMAT_DEPTH - 3)
		return NULL;
	if (choice->discriminant.type) {
		const struct member tag = variant_discriminant(choice);
		const struct aggregate_part part =
			sub_part(walk, whole, tag.first_bit, 0, tag.type);

		if (has_room(walk, &part))
			*out = place_leaf(walk, &part,
					  (struct plan_format){.kind = FORMAT_VARIANT,
							       .bits = object_width(&part.object)});
	} else {
		*out = show_capture(formatter, FORMAT_VARIANT, 64,
				    (struct capture){.source = expr_constant(arena, 0)});
	}
	if (out->kind == FORMAT_UNAVAILABLE)
		return NULL;
	formatter->formats += choice->variants.count;

	/* Only one variant has texts to read at a hit, so each may take all that are left. */
	const size_t strings = formatter->strings;
	size_t most_strings = strings;

	vector_for_each(variant, &choice->variants) {
		formatter->formats--;
		formatter->strings = strings;
		TRY(show_payload(walk, whole, choice, variant,
				 variant->is_default ? &otherwise : &payload));
		most_strings = LARGER(most_strings, formatter->strings);
		if (variant->is_default)
			continue;
		vector_push(arena, &out->children, payload);
		vector_push(
			arena, &out->enumerators,
			(struct plan_enumerator){variant->payload.name ?: "value", variant->value});
	}
	formatter->strings = most_strings;
	if (otherwise.name)
		vector_push(arena, &out->children, otherwise);
	return NULL;
}

struct interface_walk {
	const struct aggregate_walk *walk;
	const struct aggregate_part *part;
};

/* An interface inside another's value shows no struct of its own, so that the first has room. */
static struct error *show_held(void *context, const struct object *object, struct plan_format *out)
{
	const struct interface_walk *outer = context;
	struct aggregate_walk walk = {.formatter = outer->walk->formatter,
				      .show = outer->walk->show,
				      .is_in_interface = true};

	if (outer->walk->is_in_interface || !may_follow(outer->walk, outer->part))
		return NULL;
	return show_part(&walk,
			 &(struct aggregate_part){.object = *object,
						  .depth = outer->part->depth + INTERFACE_DEPTH,
						  .followed = outer->part->followed + 1},
			 out);
}

/* Takes a copy of a part that is in memory, and shows it from that. */
static struct error *show_copy(const struct aggregate_walk *outer, struct aggregate_part part,
			       const struct expr *address, struct plan_format *out)
{
	const uint32_t size = (uint32_t)SMALLER(type_size(part.object.type), PLAN_MAX_BYTES);
	struct aggregate_walk walk = *outer;

	*out = show_capture(walk.formatter, FORMAT_BYTES, 0,
			    (struct capture){.kind = CAPTURE_BYTES,
					     .space = part.object.space,
					     .size = size,
					     .source = address});
	if (out->kind == FORMAT_UNAVAILABLE)
		return NULL;
	if (part.followed)
		walk.formatter->strings += size / COPY_STEP;
	walk.is_copied = true;
	walk.capture = out->capture;
	walk.copied_bits = 8 * size;
	part.first_bit = 0;
	return show_part(&walk, &part, out);
}

static struct error *show_text_part(struct aggregate_walk *walk, const struct object *object,
				    struct plan_format *out)
{
	struct capture capture;

	walk->formatter->strings++;
	TRY(text_capture(walk->formatter->scope, &(struct show){0}, *object, &capture));
	*out = show_capture(walk->formatter, FORMAT_STRING, 0, capture);
	return NULL;
}

/* Shows the part as its own bytes have it, and follows nothing but `const char *`. */
static struct error *show_plain_part(struct aggregate_walk *walk, const struct aggregate_part *part,
				     struct plan_format *out)
{
	const struct object *object = &part->object;
	enum type_kind kind = object_type_kind(object);
	bool is_text = walk->show->kind == SHOW_DEFAULT && is_text_by_default(object);

	*out = (struct plan_format){.kind = FORMAT_BYTES, .bits = object_width(object)};
	if (is_text && kind == TYPE_POINTER && !part->in_union &&
	    walk->formatter->strings < MAX_STRINGS)
		return show_text_part(walk, object, out);
	if (is_text && kind == TYPE_ARRAY && (walk->is_copied || out->bits <= 64)) {
		out->kind = FORMAT_STRING;
	} else if (kind == TYPE_ARRAY) {
		*out = (struct plan_format){.kind = FORMAT_ARRAY};
		return add_elements(walk, part, out);
	} else if (object_is_aggregate(object)) {
		return show_struct(walk, part, out);
	} else if (kind == TYPE_FLOAT && arch->has_x87_long_double &&
		   same_text(type_strip(object->type)->name, "long double") &&
		   out->bits >= X87_BITS) {
		*out = (struct plan_format){.kind = FORMAT_FLOAT, .bits = X87_BITS};
	} else {
		show_as_number(walk->show, object, out);
	}
	*out = place_leaf(walk, part, *out);
	return NULL;
}

static struct error *show_part(struct aggregate_walk *walk, const struct aggregate_part *part,
			       struct plan_format *out)
{
	const struct object *object = &part->object;
	struct formatter *formatter = walk->formatter;
	struct scope *scope = formatter->scope;
	const struct library_type library =
		library_type_of(formatter->is_raw ? NULL : object->type);
	const struct variant_part choice = formatter->is_raw
						   ? type_details(object->type)->choice
						   : variants_of(scope->arena, object->type);
	const bool follows = may_follow(walk, part);
	const struct object referent = follows ? scope_referent(scope, object) : *object;
	const struct expr *address = object_address(scope->arena, object);

	formatter->formats++;
	if (referent.type != object->type)
		return show_apart(walk, part, &referent, part->depth, out);
	if (follows && library.kind == LIBRARY_TEXT)
		return show_text_part(walk, object, out);
	if (follows && library.kind == LIBRARY_SEQUENCE)
		return show_elements(walk, part, &library, out);
	if (follows && library.kind == LIBRARY_INTERFACE &&
	    part->depth + 2 * INTERFACE_DEPTH < PLAN_MAX_FORMAT_DEPTH + 2 &&
	    formatter->formats < MAX_FORMATS / 2)
		return show_interface(formatter, object, &library, show_held,
				      &(struct interface_walk){walk, part}, out);
	if (library.kind == LIBRARY_POINTER && !library.header && walk->is_copied) {
		const struct aggregate_part pointer =
			sub_part(walk, part, library.data.first_bit, 0, library.data.type);

		*out = has_room(walk, &pointer)
			       ? place_leaf(walk, &pointer,
					    (struct plan_format){.kind = FORMAT_HEX, .bits = 64})
			       : (struct plan_format){.kind = FORMAT_UNAVAILABLE};
		return NULL;
	}
	if (follows && library.kind == LIBRARY_POINTER) {
		const struct object pointer = library_pointer(scope, object, &library);

		*out = show_capture(
			formatter, FORMAT_HEX, 64,
			(struct capture){.source = object_number(scope->arena, &pointer)});
		return NULL;
	}
	/* As a key, a copy of a variant would differ by the bytes that it does not use. */
	if (!walk->is_copied && address && object_width(object) && !object_is_number(object) &&
	    !(choice.variants.count && scope->resolver->options.keys.count))
		return show_copy(walk, *part, address, out);
	return choice.variants.count ? show_variants(walk, part, &choice, out)
				     : show_plain_part(walk, part, out);
}

struct error *show_aggregate(struct formatter *formatter, const struct show *show,
			     const struct object *object, struct plan_format *out)
{
	struct aggregate_part whole = {.object = *object};

	/* A Go interface is known by the name of its typedef. */
	if (object_type_kind(object) != TYPE_ARRAY &&
	    library_type_of(object->type).kind != LIBRARY_INTERFACE)
		TRY(scope_complete(formatter->scope, &whole.object.type));
	return show_part(&(struct aggregate_walk){.formatter = formatter, .show = show}, &whole,
			 out);
}
