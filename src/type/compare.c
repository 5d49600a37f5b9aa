#include "type/compare.h"

#include "type/name.h"

static bool same_enumerators(const struct type *a, const struct type *b)
{
	if (a->enumerators.count != b->enumerators.count)
		return false;
	for (size_t i = 0; i < a->enumerators.count; i++)
		if (a->enumerators.items[i].value != b->enumerators.items[i].value ||
		    !same_text(a->enumerators.items[i].name, b->enumerators.items[i].name))
			return false;
	return true;
}

static bool same_layout(const struct type *a, const struct type *b, int depth, size_t *visits);

static bool same_members(const struct type *a, const struct type *b, int depth, size_t *visits)
{
	const member_vector *ours, *theirs;
	CLEANUP_ERROR struct error *our_error = type_members(a, &ours);
	CLEANUP_ERROR struct error *their_error = type_members(b, &theirs);

	if (our_error || their_error || ours->count != theirs->count)
		return false;
	for (size_t i = 0; i < ours->count; i++) {
		const struct member *x = &ours->items[i], *y = &theirs->items[i];

		if (!same_text(x->name, y->name) || x->first_bit != y->first_bit ||
		    x->bits != y->bits || !same_layout(x->type, y->type, depth + 1, visits))
			return false;
	}
	return true;
}

static bool same_layout(const struct type *a, const struct type *b, int depth, size_t *visits)
{
	if (a == b)
		return true;
	if (depth >= TYPE_MAX_DEPTH || ++*visits > TYPE_MAX_VISITS || a->kind != b->kind ||
	    !same_text(a->name, b->name))
		return false;
	if (a->kind == TYPE_POINTER) {
		CLEANUP_ARENA struct arena arena = {0};

		return equals(type_name(&arena, a), type_name(&arena, b));
	}
	bool is_alias = a->kind == TYPE_TYPEDEF || a->kind == TYPE_CONST;
	bool has_target = is_alias || a->kind == TYPE_ARRAY || a->kind == TYPE_FUNCTION;

	if (has_target && !same_layout(a->target, b->target, depth + 1, visits))
		return false;
	if (is_alias)
		return true;
	return type_size(a) == type_size(b) && a->is_signed == b->is_signed &&
	       same_enumerators(a, b) && same_members(a, b, depth, visits);
}

bool type_same_layout(const struct type *a, const struct type *b)
{
	size_t visits = 0;

	return same_layout(a, b, 0, &visits);
}
