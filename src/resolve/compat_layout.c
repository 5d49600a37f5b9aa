/*
 * The memory behind the arguments of a 32-bit program's system call. The kernel's types describe it
 * as a 64-bit program has it, with longs and pointers of 8 bytes. Where narrowing those gives the
 * layout for certain, it is read that way; anything else that may differ is marked.
 */
#include "resolve/compat_layout.h"

enum {
	NARROW_SIZE = 4
};

static bool is_long_or_pointer(const struct type *type)
{
	const struct type *stripped = type_strip(type);

	if (type_size(type) != WORD_SIZE)
		return false;
	if (stripped->kind != TYPE_INTEGER)
		return stripped->kind == TYPE_POINTER;
	return stripped->name && strstr(stripped->name, "long") &&
	       !strstr(stripped->name, "long long");
}

bool compat_type_is_text(const struct type *pointer)
{
	const struct type *type = type_strip(pointer);

	for (size_t depth = 0; depth < TYPE_MAX_DEPTH && type->kind == TYPE_POINTER; depth++)
		type = type_strip(type->target);
	return type->is_char;
}

const struct type *compat_narrow(struct arena *arena, const struct type *type)
{
	struct type *narrow = arena_copy(arena, type_strip(type), sizeof(*narrow));

	narrow->size = NARROW_SIZE;
	return narrow;
}

/* Whether the type has a long or a pointer, or the padding that only 8-byte alignment puts in. */
static struct error *may_differ(const struct type *type, size_t depth, bool *out)
{
	const member_vector *members;
	uint64_t end = 0;

	type = type_strip(type);
	*out = is_long_or_pointer(type) || depth == TYPE_MAX_DEPTH;
	if (*out)
		return NULL;
	if (type->kind == TYPE_ARRAY)
		return may_differ(type->target, depth + 1, out);
	if (!has_members(type))
		return NULL;
	TRY(type_members(type, &members));
	vector_for_each(member, members) {
		TRY(may_differ(member->type, depth + 1, out));
		*out |= member->first_bit >= end + 8 * NARROW_SIZE;
		if (*out)
			return NULL;
		end = LARGER(end,
			     member->first_bit + (member->bits ?: 8 * type_size(member->type)));
	}
	*out = 8 * type->size >= end + 8 * NARROW_SIZE;
	return NULL;
}

/*
 * Narrows a struct of nothing but longs, pointers and ints, as an iovec is; for any other type
 * `*out` is NULL.
 */
static struct error *narrow_struct(struct arena *arena, const struct type *type,
				   const struct type **out)
{
	const member_vector *members;

	*out = NULL;
	if (type_strip(type)->kind != TYPE_STRUCT)
		return NULL;
	TRY(type_members(type, &members));
	struct type *narrow =
		arena_new(arena, struct type, .kind = TYPE_STRUCT, .name = type_strip(type)->name);

	vector_for_each(member, members) {
		bool is_wide = is_long_or_pointer(member->type);

		if (member->bits || (!is_wide && (type_strip(member->type)->kind != TYPE_INTEGER ||
						  type_size(member->type) != NARROW_SIZE)))
			return NULL;
		vector_push(arena, &narrow->members,
			    (struct member){.name = member->name,
					    .type = is_wide ? compat_narrow(arena, member->type)
							    : member->type,
					    .first_bit = 8 * narrow->size});
		narrow->size += NARROW_SIZE;
	}
	*out = narrow;
	return NULL;
}

void scope_doubt_layout(struct scope *scope)
{
	scope_doubt(scope, DOUBT_COMPAT, "a 32-bit program may lay that memory out differently");
}

struct error *scope_compat_target(struct scope *scope, const struct type **type)
{
	const struct type *narrow;
	bool differs;

	if (scope->caller_memory == CALLER_MEMORY_NONE)
		return NULL;
	/* A cast may name the 64-bit form of what the entry has a type of its own for. */
	if (scope->caller_memory == CALLER_MEMORY_CAST && type_size(*type) > NARROW_SIZE &&
	    !starts_with(type_strip(*type)->name ?: "", "compat_")) {
		scope_doubt_layout(scope);
		return NULL;
	}
	if (is_long_or_pointer(*type)) {
		*type = compat_narrow(scope->arena, *type);
		return NULL;
	}
	TRY(may_differ(*type, 0, &differs));
	if (!differs)
		return NULL;
	TRY(narrow_struct(scope->arena, *type, &narrow));
	if (narrow)
		*type = narrow;
	else
		scope_doubt_layout(scope);
	return NULL;
}
