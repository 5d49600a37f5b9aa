/*
 * C sources reach many nested members through macros, as sk->sk_daddr for
 * sk->__sk_common.skc_daddr, and debug info knows no macros. The search tries, in this order: the
 * name in the embedded structs, a near name there, and the name behind one pointer.
 */
#include "resolve/unknown_member.h"

#include "base/suggest.h"
#include "resolve/types.h"
#include "type/name.h"

enum {
	MAX_MEMBERS = 1 << 16, /* corrupt types can nest without end */
	SPELLINGS_SHOWN = 4,
};

struct nested_member {
	const char *name;
	const char *path; /* from the outer struct, with the name */
	const struct type *type;
};

typedef VECTOR(struct nested_member) nested_vector;

/* A struct that cannot be read adds nothing: its error is for the fetch that goes into it. */
static void add_members(struct arena *arena, const struct type *type, const char *prefix,
			nested_vector *found)
{
	member_vector members = {0};

	error_destroy(type_named_members(arena, type, &members));
	vector_for_each(member, &members)
		vector_push(arena, found,
			    (struct nested_member){
				    member->name, arena_printf(arena, "%s%s", prefix, member->name),
				    member->type});
}

/* Appends the members of the structs embedded in those from `first` on, the shallowest first. */
static void add_embedded(struct arena *arena, size_t first, nested_vector *found)
{
	for (size_t i = first; i < found->count && found->count < MAX_MEMBERS; i++)
		if (has_members(found->items[i].type))
			add_members(arena, found->items[i].type,
				    arena_printf(arena, "%s.", found->items[i].path), found);
}

/* Appends the members of what the members so far point to, but for links to their own type. */
static void add_pointed_to(struct scope *scope, const struct type *outer, nested_vector *found)
{
	struct image *lacks_dwarf = scope->resolver->lacks_dwarf;
	const size_t count = found->count;

	for (size_t i = 0; i < count && found->count < MAX_MEMBERS; i++) {
		const struct type *pointer = type_strip(found->items[i].type);
		const struct type *target = pointer->target;

		if (pointer->kind != TYPE_POINTER || !has_members(target))
			continue;
		CLEANUP_ERROR struct error *error = scope_complete(scope, &target);

		if (!error && target != outer)
			add_members(scope->arena, target,
				    arena_printf(scope->arena, "%s->", found->items[i].path),
				    found);
	}
	add_embedded(scope->arena, count, found);
	/* A hint is not worth a download. */
	scope->resolver->lacks_dwarf = lacks_dwarf;
}

/* The whole fetch, once for each member from `first` on that has the name. */
static string_vector spell(struct scope *scope, const struct fetch *fetch,
			   const nested_vector *members, size_t first, const char *name)
{
	const char *start =
		scope_text(scope, (struct span){fetch->span.start,
						fetch->name_span.start - fetch->span.start});
	string_vector spellings = {0};

	for (size_t i = first; name && i < members->count; i++)
		if (equals(members->items[i].name, name))
			vector_push(
				scope->arena, &spellings,
				arena_printf(scope->arena, "%s%s", start, members->items[i].path));
	return spellings;
}

struct error *check_nested_member(struct scope *scope, const struct fetch *fetch,
				  const struct object *whole)
{
	struct suggestion near = {.wanted = fetch->name};
	const struct type *type = whole->type;
	nested_vector members = {0};
	struct member member;

	TRY(scope_complete(scope, &type));
	TRY(type_find_member(type, fetch->name, &member));
	if (member.type)
		return NULL;
	add_members(scope->arena, type, "", &members);
	const size_t own_count = members.count;

	add_embedded(scope->arena, 0, &members);
	string_vector spellings = spell(scope, fetch, &members, own_count, fetch->name);
	const bool is_embedded = spellings.count > 0;

	vector_for_each(nested, &members)
		suggestion_offer(&near, nested->name);
	const string_vector similar = spell(scope, fetch, &members, 0, near.best);

	const bool is_own_near =
		spell(scope, fetch, &members, own_count, near.best).count < similar.count;

	if (!is_embedded) {
		add_pointed_to(scope, type, &members);
		spellings = spell(scope, fetch, &members, own_count, fetch->name);
	}
	if (!spellings.count && (!similar.count || is_own_near))
		return NULL;
	struct error *error = error_new("%s has no member '%s'",
					type_name(scope->arena, whole->type), fetch->name);

	if (!is_embedded && similar.count)
		error_hint(error, "did you mean '%s'?", similar.items[0]);
	if (spellings.count)
		error_hint(error, "there is one further in: write %s",
			   string_vector_join(scope->arena, &spellings, " or ", SPELLINGS_SHOWN));
	return error;
}
