#include "type/type.h"

const struct type type_void = {.kind = TYPE_VOID, .name = "void"};
const struct type type_unknown = {.kind = TYPE_UNKNOWN};

static bool is_alias(const struct type *type)
{
	return type->kind == TYPE_TYPEDEF || type->kind == TYPE_CONST;
}

static bool is_aggregate(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

const struct type *type_strip(const struct type *type)
{
	for (int depth = 0; depth < TYPE_MAX_DEPTH; depth++, type = type->target)
		if (!is_alias(type))
			return type;
	return &type_unknown;
}

uint64_t type_size(const struct type *type)
{
	uint64_t size = 1;

	for (int depth = 0; depth < TYPE_MAX_DEPTH; depth++, type = type->target) {
		type = type_strip(type);
		bool is_array = type->kind == TYPE_ARRAY;

		if (__builtin_mul_overflow(size, is_array ? type->count : type->size, &size))
			return 0;
		if (!is_array)
			return size;
	}
	return 0;
}

bool type_is_const(const struct type *type)
{
	for (int depth = 0; depth < TYPE_MAX_DEPTH && is_alias(type); depth++, type = type->target)
		if (type->kind == TYPE_CONST)
			return true;
	return false;
}

bool type_has_typedef(const struct type *type, const char *name)
{
	for (int depth = 0; depth < TYPE_MAX_DEPTH && is_alias(type); depth++, type = type->target)
		if (type->kind == TYPE_TYPEDEF && type->name && equals(type->name, name))
			return true;
	return false;
}

struct error *type_members(const struct type *type, const member_vector **out)
{
	/* A type with `read_members` was allocated by its reader, and is const only to others. */
	struct type *lazy = (struct type *)type_strip(type);

	*out = &lazy->members;
	if (!lazy->read_members)
		return NULL;
	struct error *error = lazy->read_members(lazy);

	if (error)
		lazy->members.count = 0;
	else
		lazy->read_members = NULL;
	return error;
}

const struct class_details *type_details(const struct type *type)
{
	static const struct class_details none;
	const member_vector *members;

	if (!type || !type_strip(type)->details)
		return &none;

	CLEANUP_ERROR struct error *error = type_members(type, &members);

	return error ? &none : type_strip(type)->details;
}

/* A walk over the members that a name can reach. `visit` returns true to end it. */
struct member_walk {
	bool (*visit)(struct member_walk *walk, const struct member *member);
	const char *wanted;
	struct member *found;
	struct arena *arena;
	member_vector *members;
	size_t visits;
	bool skips_bases, is_done;
};

/* Named members come first, since in C++ they hide those of a base class. */
static struct error *walk_members(struct member_walk *walk, const struct type *type,
				  uint64_t first_bit, int depth)
{
	const member_vector *members;

	if (!is_aggregate(type_strip(type)))
		return NULL;
	TRY(type_members(type, &members));
	walk->visits += members->count;
	if (depth >= TYPE_MAX_DEPTH || walk->visits > TYPE_MAX_VISITS)
		return error_new("a struct's anonymous members nest without end: its debug info is "
				 "corrupt");
	for (size_t i = 0; i < members->count && !walk->is_done; i++) {
		struct member member = members->items[i];

		member.first_bit += first_bit;
		walk->is_done = member.name && walk->visit(walk, &member);
	}
	vector_for_each(member, members)
		if (!member->name && !walk->is_done && !(member->is_base && walk->skips_bases))
			TRY(walk_members(walk, member->type, first_bit + member->first_bit,
					 depth + 1));
	return NULL;
}

static bool take_if_wanted(struct member_walk *walk, const struct member *member)
{
	if (!equals(member->name, walk->wanted))
		return false;
	*walk->found = *member;
	return true;
}

struct error *type_find_member(const struct type *type, const char *name, struct member *out)
{
	struct member_walk walk = {.visit = take_if_wanted, .wanted = name, .found = out};

	*out = (struct member){0};
	return walk_members(&walk, type, 0, 0);
}

struct error *type_find_own_member(const struct type *type, const char *name, struct member *out)
{
	struct member_walk walk = {
		.visit = take_if_wanted, .wanted = name, .found = out, .skips_bases = true};

	*out = (struct member){0};
	return walk_members(&walk, type, 0, 0);
}

static bool add_member(struct member_walk *walk, const struct member *member)
{
	vector_push(walk->arena, walk->members, *member);
	return false;
}

struct error *type_offset_of(const struct type *type, const char *path, uint32_t *offset,
			     bool *is_found)
{
	CLEANUP_FREE char *names = xstrdup(path);
	uint64_t sum = *path ? 0 : type_size(type);

	*is_found = false;
	for (char *rest = *path ? names : NULL; rest;) {
		struct member member;

		TRY(type_find_member(type, strsep(&rest, "."), &member));
		if (!member.type)
			return NULL;
		sum += member.first_bit / 8;
		type = member.type;
	}
	*offset = (uint32_t)sum;
	*is_found = true;
	return NULL;
}

struct error *type_named_members(struct arena *arena, const struct type *type,
				 member_vector *members)
{
	struct member_walk walk = {.visit = add_member, .arena = arena, .members = members};

	return walk_members(&walk, type, 0, 0);
}

struct error *type_member_names(struct arena *arena, const struct type *type, string_vector *names)
{
	member_vector members = {0};

	TRY(type_named_members(arena, type, &members));
	vector_for_each(member, &members)
		vector_push(arena, names, member->name);
	return NULL;
}

const struct type *type_pointer_to(struct arena *arena, const struct type *target)
{
	return arena_new(arena, struct type, .kind = TYPE_POINTER, .size = sizeof(uint64_t),
			 .target = target);
}

const struct type *type_const_of(struct arena *arena, const struct type *target)
{
	return arena_new(arena, struct type, .kind = TYPE_CONST, .target = target);
}

bool type_has_prefix(const struct type *enumeration, const char *prefix)
{
	vector_for_each(enumerator, &enumeration->enumerators) {
		if (starts_with(enumerator->name, prefix))
			return true;
	}
	return false;
}
