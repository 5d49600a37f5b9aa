#include "resolve/library_values.h"

#include "resolve/types.h"
#include "type/builtin.h"

enum {
	VARIANTS_SHOWN = 30
};

static bool shows_through_rust_pointer(const struct type *target)
{
	const struct library_type library = library_type_of(target);

	return library_has_elements(&library) || type_details(target)->choice.variants.count;
}

struct object scope_referent(struct scope *scope, const struct object *object)
{
	if (object->kind != OBJECT_DATA || object_type_kind(object) != TYPE_POINTER)
		return *object;

	const struct type *pointer = type_strip(object->type), *target = pointer->target;

	if (pointer->is_reference
		    ? type_strip(target)->kind == TYPE_FUNCTION
		    : !pointer->is_always_valid || !shows_through_rust_pointer(target))
		return *object;
	if (type_strip(target)->is_declaration) {
		CLEANUP_ERROR struct error *undefined = scope_complete(scope, &target);

		if (undefined)
			return *object;
	}

	struct object referent = object_target(scope->arena, object, target);

	referent.may_run_on = false;
	referent.is_result = object->is_result;
	referent.reference = arena_copy(scope->arena, object, sizeof(*object));
	return referent;
}

static const struct expr *member_number(struct arena *arena, const struct object *object,
					const struct member *member)
{
	const struct object part = object_member(arena, object, member);

	return object_number(arena, &part);
}

static const struct expr *is_long_form(struct arena *arena, const struct object *string)
{
	return object_bits(arena, string, 1);
}

struct object library_pointer(struct scope *scope, const struct object *object,
			      const struct library_type *library)
{
	struct arena *arena = scope->arena;
	struct object pointer = object_member(arena, object, &library->data);

	if (library->is_owner && object->at_entry && scope->site->is_return)
		scope_doubt(scope, DOUBT_FREED_ELEMENTS,
			    "%s may have freed or changed what it was given to own; the entry has "
			    "it for sure",
			    scope->site->function);
	if (library->extent_kind == EXTENT_SHORT_FORM) {
		const struct expr *own = object_address(arena, object) ?: expr_unavailable();

		pointer = object_value(expr_select(arena, is_long_form(arena, object),
						   object_number(arena, &pointer),
						   expr_offset(arena, own, 1)),
				       NULL);
	} else if (library->header) {
		pointer = object_value(
			expr_offset(arena, object_number(arena, &pointer), library->header), NULL);
	}
	pointer.type = type_pointer_to(arena, library->element);
	return pointer;
}

const struct expr *library_length(struct arena *arena, const struct object *object,
				  const struct library_type *library)
{
	if (library->extent_kind == EXTENT_FIXED)
		return expr_constant(arena, library->fixed_count);

	const struct expr *extent = member_number(arena, object, &library->extent);

	if (library->extent_kind == EXTENT_SHORT_FORM)
		return expr_select(arena, is_long_form(arena, object), extent,
				   expr_bits(arena, object_bits(arena, object, 8), 1, 7, false));
	if (library->extent_kind == EXTENT_COUNT)
		return extent;
	return expr_binary(arena, EXPR_DIVIDE, true,
			   expr_binary(arena, EXPR_SUBTRACT, false, extent,
				       member_number(arena, object, &library->data)),
			   expr_constant(arena, type_size(library->element)));
}

struct object library_element(struct scope *scope, const struct object *object,
			      const struct library_type *library, const struct expr *index)
{
	struct arena *arena = scope->arena;
	const struct object pointer = library_pointer(scope, object, library);
	const struct object element = object_memory(
		expr_binary(arena, EXPR_ADD, false, object_number(arena, &pointer),
			    expr_binary(arena, EXPR_MULTIPLY, false, index,
					expr_constant(arena, type_size(library->element)))),
		library->element);

	return object_if(arena, &element,
			 expr_binary(arena, EXPR_LESS, false, index,
				     library_length(arena, object, library)));
}

struct variant_part variants_of(struct arena *arena, const struct type *type)
{
	struct library_type library = library_type_of(type);
	struct variant_part optional = {.discriminant = library.extent};

	if (library.kind != LIBRARY_OPTIONAL)
		return type_details(type)->choice;
	library.data.name = NULL;
	vector_push(arena, &optional.variants,
		    (struct variant){.payload = library.data, .value = 1});
	vector_push(arena, &optional.variants, (struct variant){0});
	return optional;
}

const struct variant *variant_named(const struct variant_part *part, const char *name)
{
	vector_for_each(variant, &part->variants) {
		if (same_text(variant->payload.name, name))
			return variant;
	}
	return NULL;
}

struct error *no_such_variant(struct scope *scope, const struct object *object,
			      const struct variant_part *part, const char *name)
{
	string_vector names = {0};

	vector_for_each(variant, &part->variants)
		vector_push(scope->arena, &names, variant->payload.name);
	return error_hint(error_new("%s has no variant '%s'",
				    type_strip(object->type)->name ?: "the enum", name),
			  "it has: %s",
			  string_vector_join(scope->arena, &names, " ", VARIANTS_SHOWN));
}

struct member variant_discriminant(const struct variant_part *part)
{
	struct member discriminant = part->discriminant;

	if (type_size(discriminant.type) > sizeof(uint64_t))
		discriminant.type = type_integer(64, false);
	return discriminant;
}

/* The values of the other variants mostly form one run, which has a gap for the default's own. */
static const struct expr *is_no_other(struct arena *arena, const struct expr *tag,
				      const struct variant_part *part)
{
	const struct expr *test = expr_constant(arena, 1);
	uint64_t least = UINT64_MAX, most = 0;

	vector_for_each(other, &part->variants) {
		if (other->is_default)
			continue;
		least = SMALLER(least, other->value);
		most = LARGER(most, other->value);
		test = expr_binary(arena, EXPR_AND, false, test,
				   expr_binary(arena, EXPR_NOT_EQUAL, false, tag,
					       expr_constant(arena, other->value)));
	}
	if (most < least || most - least >= part->variants.count)
		return test;
	return expr_binary(arena, EXPR_LESS, false, expr_constant(arena, most - least),
			   expr_offset(arena, tag, -least));
}

const struct expr *variant_test(struct arena *arena, const struct object *object,
				const struct variant_part *part, const struct variant *variant)
{
	if (!part->discriminant.type)
		return expr_constant(arena, 1);

	const struct member discriminant = variant_discriminant(part);
	const struct object field = object_member(arena, object, &discriminant);
	const struct expr *tag = object_bits(arena, &field, object_width(&field));

	return variant->is_default ? is_no_other(arena, tag, part)
				   : expr_binary(arena, EXPR_EQUAL, false, tag,
						 expr_constant(arena, variant->value));
}

struct object variant_payload(struct arena *arena, const struct object *object,
			      const struct variant_part *part, const struct variant *variant)
{
	const struct object in_place = object_in_place(object);
	const struct object payload = object_member(arena, object, &variant->payload);

	return object_if(arena, &payload, variant_test(arena, &in_place, part, variant));
}
