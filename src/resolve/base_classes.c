#include "resolve/base_classes.h"

#include "arch/registers.h"
#include "resolve/types.h"

enum {
	MAX_SUBOBJECTS = 1024
};

static struct object virtual_base(struct arena *arena, const struct object *derived,
				  const struct member *base)
{
	const struct object in_place = object_in_place(derived);
	const struct expr *address = object_address(arena, &in_place) ?: expr_unavailable();
	const struct expr *vtable = expr_load(arena, address, WORD_SIZE, derived->space);
	const struct expr *offset =
		expr_load(arena, expr_offset(arena, vtable, -(uint64_t)base->vtable_slot),
			  WORD_SIZE, derived->space);
	struct object object =
		object_memory(expr_binary(arena, EXPR_ADD, false, address, offset), base->type);

	object.space = derived->space;
	object.at_entry = derived->at_entry;
	return object;
}

static void add_base(struct scope *scope, size_t index, const struct member *base,
		     subobject_vector *all)
{
	const struct subobject derived = all->items[index];
	const char *name = type_strip(base->type)->name ?: "?";
	struct subobject added = {
		.object = base->vtable_slot ? virtual_base(scope->arena, &derived.object, base)
					    : object_member(scope->arena, &derived.object, base),
		.name = name,
		.derived = index,
		.shared = base->vtable_slot ? name : derived.shared,
		.first_bit = base->vtable_slot ? 0 : derived.first_bit + base->first_bit,
	};

	error_destroy(scope_complete(scope, &added.object.type));
	vector_push(scope->arena, all, added);
}

struct error *scope_subobjects(struct scope *scope, const struct object *object,
			       subobject_vector *out)
{
	struct subobject whole = {.object = *object, .name = type_strip(object->type)->name ?: "?"};

	*out = (subobject_vector){0};
	TRY(scope_complete(scope, &whole.object.type));
	vector_push(scope->arena, out, whole);
	for (size_t i = 0; i < out->count; i++) {
		const struct type *type = out->items[i].object.type;
		const member_vector *members;

		if (out->count > MAX_SUBOBJECTS)
			return error_new("%s has more base classes than the limit of %d",
					 whole.name, MAX_SUBOBJECTS);
		TRY(type_members(type, &members));
		vector_for_each(member, members) {
			if (member->is_base)
				add_base(scope, i, member, out);
		}
		vector_for_each(base, &type_details(type)->virtual_bases)
			add_base(scope, i, base, out);
	}
	return NULL;
}

bool is_same_subobject(const struct subobject *a, const struct subobject *b)
{
	return a->first_bit == b->first_bit && equals(a->name, b->name) &&
	       same_text(a->shared, b->shared);
}

/* Whether, by any path to the subobject, a class derived from it has a member of the name too. */
static bool is_hidden(const subobject_vector *all, const struct member *found, size_t index)
{
	for (size_t path = 0; path < all->count; path++) {
		if (!is_same_subobject(&all->items[path], &all->items[index]))
			continue;
		for (size_t at = path; at;) {
			at = all->items[at].derived;
			if (found[at].type)
				return true;
		}
	}
	return false;
}

/* The direct base of the whole object that the subobject lies in. */
static const char *branch_of(const subobject_vector *all, const struct subobject *part)
{
	while (part->derived)
		part = &all->items[part->derived];
	return part->name;
}

static struct error *ambiguous(const subobject_vector *all, const char *what,
			       const struct subobject *first, const struct subobject *second)
{
	const bool is_repeated = equals(first->name, second->name);
	const char *one = is_repeated ? branch_of(all, first) : first->name;

	return error_hint(error_new("%s is ambiguous in %s: its bases %s and %s each have one",
				    what, all->items->name, one,
				    is_repeated ? branch_of(all, second) : second->name),
			  "cast the pointer to the base that you mean, as in (%s *)", one);
}

struct error *scope_inherited_member(struct scope *scope, const struct object *whole,
				     const char *name, struct object *out)
{
	const struct subobject *owner = NULL;
	subobject_vector all;

	*out = (struct object){0};
	TRY(scope_subobjects(scope, whole, &all));

	struct member *found = arena_alloc(scope->arena, all.count, sizeof(*found));

	for (size_t i = 0; i < all.count; i++)
		TRY(type_find_own_member(all.items[i].object.type, name, &found[i]));
	for (size_t i = 0; i < all.count; i++) {
		const struct subobject *part = &all.items[i];

		if (!found[i].type || is_hidden(&all, found, i) ||
		    (owner && is_same_subobject(owner, part)))
			continue;
		if (owner)
			return ambiguous(&all, arena_printf(scope->arena, "the member '%s'", name),
					 owner, part);
		owner = part;
		*out = object_member(scope->arena, &part->object, &found[i]);
	}
	return NULL;
}

static bool is_same_class(const struct type *a, const struct type *b)
{
	const char *full_name = type_details(a)->full_name;

	return full_name && same_text(full_name, type_details(b)->full_name);
}

/* Finds `base` in the class `derived` at `address`. `out->name` is NULL if it is not there. */
static struct error *find_subobject(struct scope *scope, const struct type *derived,
				    const struct type *base, const struct expr *address,
				    struct subobject *out)
{
	const struct object whole = object_memory(address, derived);
	subobject_vector all;

	*out = (struct subobject){0};
	if (!type_details(derived)->has_bases)
		return NULL;
	TRY(scope_subobjects(scope, &whole, &all));
	for (size_t i = 1; i < all.count; i++) {
		const struct subobject *part = &all.items[i];

		if (!is_same_class(part->object.type, base))
			continue;
		if (!out->name)
			*out = *part;
		else if (!is_same_subobject(out, part))
			return ambiguous(&all,
					 arena_printf(scope->arena, "the base %s", part->name), out,
					 part);
	}
	return NULL;
}

struct error *scope_convert_pointer(struct scope *scope, const struct type *from,
				    const struct type *to, const struct expr **address)
{
	struct arena *arena = scope->arena;
	struct subobject up, down;

	if (!type_details(from)->full_name || !type_details(to)->full_name)
		return NULL;
	error_destroy(scope_complete(scope, &from));
	error_destroy(scope_complete(scope, &to));
	TRY(find_subobject(scope, from, to, *address, &up));
	TRY(find_subobject(scope, to, from, *address, &down));
	if (down.shared)
		return error_hint(
			error_new("%s lies in a virtual base of %s, so no cast leads back from it",
				  down.name, type_strip(to)->name),
			"probe where there is a pointer to the whole object");

	const struct expr *moved = up.shared || up.first_bit
					   ? object_address(arena, &up.object)
					   : expr_offset(arena, *address, -(down.first_bit / 8));

	if (up.shared || up.first_bit || down.first_bit)
		*address = expr_select(arena, *address, moved, expr_constant(arena, 0));
	return NULL;
}
