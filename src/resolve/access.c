#include "resolve/access.h"

#include <inttypes.h>

#include "base/suggest.h"
#include "resolve/base_classes.h"
#include "resolve/compat_layout.h"
#include "resolve/global_symbols.h"
#include "resolve/library_values.h"
#include "resolve/types.h"
#include "type/name.h"

enum {
	MEMBERS_SHOWN = 30
};

static struct error *wrong_operand(struct scope *scope, const struct fetch *fetch,
				   const struct object *operand, const char *wanted)
{
	const char *text = scope_text(scope, fetch->operand->span);

	if (operand->kind != OBJECT_DATA)
		return error_new("'%s' is text, not %s", text, wanted);
	if (operand->type)
		return error_new("'%s' has the type %s, which is not %s", text,
				 type_name(scope->arena, operand->type), wanted);
	struct error *error = error_new("'%s' has no known type", text);

	if (scope->doubt)
		error_hint(error, "%s", scope->doubt);
	error_hint(error,
		   "give it one, as in ((struct NAME *)%s)->MEMBER, or read memory with "
		   "+OFFSET(%s)",
		   text, text);
	return resolver_wants_dwarf(scope->resolver, scope->site->image, error);
}

/* Whether nothing in the struct comes after the member, which it has. */
static struct error *ends_with_member(const struct type *type, const char *name, size_t depth,
				      bool *out)
{
	bool is_union = type_strip(type)->kind == TYPE_UNION;
	const member_vector *members;
	struct member inner;

	*out = false;
	TRY(type_members(type, &members));
	for (size_t i = is_union ? 0 : members->count - 1; i < members->count && !*out; i++) {
		const struct member *member = &members->items[i];

		if (member->name) {
			*out = equals(member->name, name);
			continue;
		}
		TRY(type_find_member(member->type, name, &inner));
		if (inner.type && depth < TYPE_MAX_DEPTH)
			return ends_with_member(member->type, name, depth + 1, out);
	}
	return NULL;
}

/* A variant of a Rust enum is read as a member, and one with a single field stands for that. */
static struct error *fetch_variant(struct scope *scope, const struct object *whole,
				   const struct variant_part *part, const char *name,
				   struct object *out)
{
	const struct variant *variant = variant_named(part, name);
	const member_vector *fields;

	if (!variant)
		return no_such_variant(scope, whole, part, name);
	*out = variant_payload(scope->arena, whole, part, variant);
	TRY(type_members(out->type, &fields));
	if (fields->count == 1 && same_text(fields->items->name, "__0"))
		*out = object_member(scope->arena, out, fields->items);
	return NULL;
}

struct error *scope_member(struct scope *scope, const struct object *whole, const char *name,
			   struct object *out)
{
	const struct type *type = whole->type;
	string_vector names = {0};
	struct member member;

	TRY(scope_complete(scope, &type));
	if (type_details(type)->choice.variants.count)
		return fetch_variant(scope, whole, &type_details(type)->choice, name, out);
	if (type_details(type)->has_bases) {
		struct object inherited;

		TRY(scope_inherited_member(scope, whole, name, &inherited));
		if (inherited.type) {
			*out = inherited;
			return NULL;
		}
	}
	TRY(type_find_member(type, name, &member));
	if (member.type) {
		bool may_run_on = whole->may_run_on;

		*out = object_part(scope->arena, whole, member.first_bit, member.bits, member.type);
		return may_run_on ? ends_with_member(type, name, 0, &out->may_run_on) : NULL;
	}
	TRY(type_find_member(type, "__sk_common", &member));
	if (member.type && starts_with(name, "sk_")) {
		/* The kernel's source has macros such as sk_state for these. */
		const struct object common =
			object_part(scope->arena, whole, member.first_bit, 0, member.type);
		CLEANUP_ERROR struct error *lacking =
			scope_member(scope, &common,
				     arena_printf(scope->arena, "skc%s", name + strlen("sk")), out);

		if (!lacking)
			return NULL;
	}
	TRY(type_member_names(scope->arena, type, &names));
	struct error *error =
		error_new("%s has no member '%s'", type_name(scope->arena, whole->type), name);
	const char *near = suggest_among(name, &names);

	if (near)
		return error_hint(error, "did you mean '%s'?", near);
	return error_hint(error, "it has: %s",
			  string_vector_join(scope->arena, &names, " ", MEMBERS_SHOWN));
}

/* What a pointer points to or an array is of; else NULL. */
static const struct type *element_type(const struct object *object)
{
	enum type_kind kind = object_type_kind(object);

	return kind == TYPE_POINTER || kind == TYPE_ARRAY ? type_strip(object->type)->target : NULL;
}

static struct error *fetch_element(struct scope *scope, const struct fetch *fetch,
				   const struct object *operand, uint64_t index, struct object *out)
{
	const struct type *element = element_type(operand), *whole = element;

	if (!element)
		return wrong_operand(scope, fetch, operand, "a pointer or an array");
	if (type_strip(element)->kind == TYPE_VOID || type_strip(element)->kind == TYPE_FUNCTION)
		return error_hint(error_new("a %s points to nothing that can be read",
					    type_name(scope->arena, operand->type)),
				  "cast it, as in *(int *)%s",
				  scope_text(scope, fetch->operand->span));
	if (type_strip(element)->is_declaration) {
		TRY(scope_complete(scope, &whole));
		element = whole;
	}
	const struct type *array = type_strip(operand->type);
	uint64_t bits;

	if (array->kind == TYPE_POINTER)
		TRY(scope_compat_target(scope, &element));
	if (array->kind == TYPE_ARRAY && !object_is_open_ended(operand) && index >= array->count)
		return error_new("index %" PRId64 " is outside %s", (int64_t)index,
				 type_name(scope->arena, array));
	if (__builtin_mul_overflow((int64_t)index, 8 * type_size(element), (int64_t *)&bits))
		return error_new("index %" PRId64 " is too large", (int64_t)index);
	*out = array->kind == TYPE_ARRAY ? *operand : object_target(scope->arena, operand, element);
	bool may_run_on = out->may_run_on && (array->kind != TYPE_ARRAY || array->count == 1);

	*out = object_part(scope->arena, out, bits, 0, element);
	out->may_run_on = may_run_on;
	return NULL;
}

struct error *scope_stride(struct scope *scope, const struct type *pointer, uint64_t *size)
{
	const struct type *element = type_strip(pointer)->target;

	TRY(scope_complete(scope, &element));
	TRY(scope_compat_target(scope, &element));
	*size = element->kind == TYPE_VOID || element->kind == TYPE_FUNCTION ? 1
									     : type_size(element);
	return NULL;
}

/* An index outside an array of known length gives no value. */
static struct error *fetch_indexed(struct scope *scope, const struct fetch *fetch,
				   const struct object *operand, const struct expr *index,
				   struct object *out)
{
	struct arena *arena = scope->arena;

	if (index->kind == EXPR_CONSTANT)
		return fetch_element(scope, fetch, operand, index->number, out);
	TRY(fetch_element(scope, fetch, operand, 0, out));

	const struct type *array = type_strip(operand->type);
	const struct expr *first = object_address(arena, out);

	if (!first)
		return error_hint(
			error_new("'%s' is not in memory here, so its index must be a constant",
				  scope_text(scope, fetch->operand->span)),
			"choose with ?:, as in (i ? a[1] : a[0])");
	if (array->kind == TYPE_ARRAY && !object_is_open_ended(operand))
		index = expr_select(arena,
				    expr_binary(arena, EXPR_LESS, false, index,
						expr_constant(arena, array->count)),
				    index, expr_unavailable());
	out->location =
		object_memory(expr_binary(arena, EXPR_ADD, false, first,
					  expr_binary(arena, EXPR_MULTIPLY, false, index,
						      expr_constant(arena, type_size(out->type)))),
			      NULL)
			.location;
	return NULL;
}

static struct error *fetch_member(struct scope *scope, const struct fetch *fetch,
				  struct object whole, struct object *out)
{
	const char *text = scope_text(scope, fetch->operand->span);
	bool is_arrow = fetch->kind == FETCH_ARROW;

	if (!has_members(is_arrow ? element_type(&whole) : whole.type)) {
		struct error *error = wrong_operand(
			scope, fetch, &whole, is_arrow ? "a pointer to a struct" : "a struct");

		if (has_members(is_arrow ? whole.type : element_type(&whole)))
			error_hint(error, "write %s%s%s", text, is_arrow ? "." : "->", fetch->name);
		else if (whole.type && object_is_number(&whole))
			error_hint(error, "cast it, as in ((struct NAME *)%s)->%s", text,
				   fetch->name);
		return error;
	}
	if (is_arrow)
		TRY(fetch_element(scope, fetch, &whole, 0, &whole));
	return scope_error_at(scope, scope_member(scope, &whole, fetch->name, out),
			      fetch->name_span);
}

static struct error *address_of(struct scope *scope, const struct fetch *fetch,
				const struct object *operand, const struct expr **out)
{
	*out = operand->kind == OBJECT_DATA ? object_address(scope->arena, operand) : NULL;
	if (*out)
		return NULL;
	return error_new("'%s' has no address: it is %s", scope_text(scope, fetch->operand->span),
			 operand->bits ? "a bitfield" : "not in memory here");
}

/* An operand as a number; an array stands for its address, as in C. */
static struct error *operand_number(struct scope *scope, const struct fetch *fetch,
				    const struct object *operand, const struct expr **out)
{
	if (object_is_number(operand)) {
		*out = object_number(scope->arena, operand);
		return NULL;
	}
	/* A raw fetch loads a word, whatever the type there. */
	if (operand->is_raw && fetch->kind == FETCH_MEMORY) {
		*out = object_bits(scope->arena, operand, 64);
		return NULL;
	}
	if (object_type_kind(operand) == TYPE_ARRAY)
		return address_of(scope, fetch, operand, out);
	return error_hint(wrong_operand(scope, fetch, operand, "a number or a pointer"),
			  "& gives the address of a struct");
}

/* container_of(). NULL is in nothing. */
static struct error *fetch_container(struct scope *scope, const struct fetch *fetch,
				     const struct object *operand, const struct type *type,
				     struct object *out)
{
	struct arena *arena = scope->arena;
	struct object member = object_memory(expr_constant(arena, 0), type);
	const struct type *target = element_type(operand);
	const struct expr *pointer = NULL;

	for (char *path = arena_strdup(arena, fetch->cast.member); path;) {
		if (!has_members(member.type))
			return error_new("%s is not a struct", type_name(arena, member.type));
		TRY(scope_member(scope, &member, strsep(&path, "."), &member));
	}
	if (member.bits)
		return error_new("%s is a bitfield, and has no address", fetch->cast.member);
	if (has_members(target) && has_members(member.type) &&
	    !same_text(type_strip(target)->name, type_strip(member.type)->name))
		return error_hint(error_new("'%s' is a %s, but the member %s is a %s",
					    scope_text(scope, fetch->operand->span),
					    type_name(arena, operand->type), fetch->cast.member,
					    type_name(arena, member.type)),
				  "name the member that it points to, or cast it to void *");
	TRY(operand_number(scope, fetch, operand, &pointer));
	*out = object_value(
		expr_offset(arena, expr_not_null(arena, pointer), -member.location.expr->number),
		type_pointer_to(arena, type));
	return NULL;
}

static struct error *fetch_cast(struct scope *scope, const struct fetch *fetch,
				const struct object *operand, struct object *out)
{
	const struct type *type;
	const struct expr *number = NULL;

	TRY(scope_cast_type(scope, &fetch->cast, &type));
	if (fetch->cast.member)
		return fetch_container(scope, fetch, operand, type, out);
	*out = (struct object){
		.type = type, .location = operand->location, .space = operand->space};
	if (scope->caller_memory)
		scope->caller_memory = CALLER_MEMORY_CAST;
	/* Raw memory has no type to convert from. */
	out->may_run_on = operand->is_raw && !operand->type;
	if (out->may_run_on)
		return NULL;
	if (!object_is_number(out))
		return error_hint(error_new("a cast gives a number or a pointer, not %s",
					    type_name(scope->arena, type)),
				  "cast to a pointer, and put * before it");
	TRY(operand_number(scope, fetch, operand, &number));
	if (element_type(operand) && element_type(out))
		TRY(scope_convert_pointer(scope, element_type(operand), element_type(out),
					  &number));
	if (object_type_kind(out) == TYPE_BOOL)
		number = expr_binary(scope->arena, EXPR_NOT_EQUAL, false, number,
				     expr_constant(scope->arena, 0));
	*out = object_value(number, type);
	out->is_result = operand->is_result;
	out->is_computed = operand->is_computed;
	out->is_swapped = operand->is_swapped;
	/* A cast to const char * asks for the text, whatever follows the parameter. */
	out->counted_by = has_members(element_type(out)) ? operand->counted_by : NULL;
	return NULL;
}

/* Whether the address is of a per-CPU variable, which a name already gives as this CPU's copy. */
static bool is_this_cpus(const struct expr *address)
{
	while (address && (address->kind == EXPR_ADD || address->kind == EXPR_NOT_NULL))
		address = address->left;
	return address && address->kind == EXPR_LOAD && address->left->kind == EXPR_ADD &&
	       address->left->right->kind == EXPR_MULTIPLY &&
	       address->left->right->left->kind == EXPR_CPU &&
	       address->left->left->kind == EXPR_ADDRESS;
}

/*
 * C gives these a per-CPU object or a pointer to one, and kprobe_events gives both of them the
 * pointer. So a pointer is followed, unless it is itself a per-CPU variable or is written as *p.
 */
static struct error *fetch_this_cpu(struct scope *scope, const struct fetch *fetch,
				    const struct object *operand, struct object *out)
{
	const bool reads = fetch->kind == FETCH_THIS_CPU_READ;
	const struct expr *address =
		operand->kind == OBJECT_DATA ? object_address(scope->arena, operand) : NULL;
	const bool is_pointer = !operand->type || object_type_kind(operand) == TYPE_POINTER;
	const struct type *type = operand->type;

	if (scope->site->image->kind == IMAGE_USER)
		return error_new("only the kernel has per-CPU variables");
	if (!is_this_cpus(address) && is_pointer &&
	    !(reads && fetch->operand->kind == FETCH_DEREFERENCE)) {
		TRY(operand_number(scope, fetch, operand, &address));
		address = expr_not_null(scope->arena, address);
		type = element_type(operand);
	} else if (!address) {
		return wrong_operand(scope, fetch, operand,
				     "a per-CPU variable or a pointer to one");
	}
	if (address->kind == EXPR_ADDRESS)
		return error_hint(error_new("'%s' is an ordinary global, and not per-CPU",
					    scope_text(scope, fetch->operand->span)),
				  "name it by itself");
	if (!is_this_cpus(address))
		TRY(scope_this_cpu(scope, &address));
	if (reads)
		*out = object_memory(address,
				     type && type_strip(type)->kind != TYPE_VOID ? type : NULL);
	else
		*out = object_value(address, type ? type_pointer_to(scope->arena, type) : NULL);
	out->is_raw = reads && !out->type;
	return NULL;
}

/*
 * The pointer that a step takes for an operand that is none: a smart pointer's own, one to the
 * value of an optional, or the reference that led to the operand.
 */
static struct object pointer_for(struct scope *scope, const struct fetch *fetch,
				 const struct object *operand)
{
	const struct library_type library = library_type_of(operand->type);
	const bool follows = fetch->kind == FETCH_ARROW || fetch->kind == FETCH_DEREFERENCE;

	if (fetch->kind == FETCH_DOT || fetch->kind == FETCH_ADDRESS_OF)
		return *operand;
	if (library.kind == LIBRARY_POINTER)
		return library_pointer(scope, operand, &library);
	if (library.kind == LIBRARY_OPTIONAL && follows) {
		const struct variant_part part = variants_of(scope->arena, operand->type);
		const struct object value =
			variant_payload(scope->arena, operand, &part, part.variants.items);

		return (struct object){
			.type = type_pointer_to(scope->arena, value.type),
			.location = {.kind = LOCATION_POINTS_TO,
				     .target = arena_copy(scope->arena, &value.location,
							  sizeof(value.location)),
				     .offset = value.first_bit / 8},
			.at_entry = value.at_entry};
	}
	if (operand->reference && !element_type(operand) && (follows || !object_is_number(operand)))
		return *operand->reference;
	return *operand;
}

struct error *scope_access(struct scope *scope, const struct fetch *fetch,
			   const struct object *operand, const struct expr *index,
			   struct object *out)
{
	const struct library_type library = library_type_of(operand->type);
	const struct expr *address = NULL;

	if (fetch->kind == FETCH_INDEX && library_has_elements(&library)) {
		*out = library_element(scope, operand, &library, index);
		return NULL;
	}

	const struct object pointer = pointer_for(scope, fetch, operand);

	operand = &pointer;
	switch (fetch->kind) {
	case FETCH_MEMORY:
		if (scope->caller_memory && fetch->number &&
		    !(element_type(operand) && type_strip(element_type(operand))->is_char))
			scope_doubt_layout(scope);
		scope->reads_raw_caller_memory |= scope->caller_memory != CALLER_MEMORY_NONE;
		TRY(operand_number(scope, fetch, operand, &address));
		*out = object_memory(expr_offset(scope->arena, address, fetch->number), NULL);
		out->is_raw = true;
		out->space = fetch->is_user ? SPACE_USER : SPACE_BY_ADDRESS;
		return NULL;
	case FETCH_ADDRESS_OF:
		TRY(address_of(scope, fetch, operand, &address));
		*out = object_value(address,
				    type_pointer_to(scope->arena, operand->type ?: &type_void));
		return NULL;
	case FETCH_INDEX:
		return fetch_indexed(scope, fetch, operand, index, out);
	case FETCH_DEREFERENCE:
		return fetch_element(scope, fetch, operand, 0, out);
	case FETCH_CAST:
		return fetch_cast(scope, fetch, operand, out);
	case FETCH_ARROW:
	case FETCH_DOT:
		return fetch_member(scope, fetch, *operand, out);
	case FETCH_THIS_CPU_PTR:
	case FETCH_THIS_CPU_READ:
		return fetch_this_cpu(scope, fetch, operand, out);
	default:
		abort();
	}
}
