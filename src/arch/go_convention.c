#include "arch/go_convention.h"

#include "arch/architecture.h"

struct assignment {
	struct arena *arena;
	uint32_t integers, floats; /* in use */
	struct location location;
	bool is_on_stack;
	bool is_lost; /* it is not known how many registers the results so far take */
};

static void assign_integer(struct assignment *to, uint64_t first_bit, uint64_t size)
{
	if (to->integers == arch->go.integer_count) {
		to->is_on_stack = true;
		return;
	}

	const struct expr *word =
		to->integers ? expr_leaf(to->arena, EXPR_REGISTER, arch->go.integers[to->integers])
			     : expr_leaf(to->arena, EXPR_RETURN_VALUE, 0);

	to->integers++;
	vector_push(to->arena, &to->location.pieces,
		    (struct piece){first_bit, 8 * size, {.kind = LOCATION_VALUE, .expr = word}});
}

/* Each field of a struct takes a register of its own. An array of several goes on the stack. */
static struct error *assign(struct assignment *to, const struct type *type, uint64_t first_bit,
			    uint32_t depth)
{
	const member_vector *members;

	type = type_strip(type);
	to->is_lost |= depth > TYPE_MAX_DEPTH;
	if (to->is_lost || to->is_on_stack)
		return NULL;
	if (type->kind == TYPE_STRUCT) {
		TRY(type_members(type, &members));
		vector_for_each(member, members)
			TRY(assign(to, member->type, first_bit + member->first_bit, depth + 1));
	} else if (type->kind == TYPE_ARRAY) {
		to->is_on_stack = type->count > 1;
		return type->count ? assign(to, type->target, first_bit, depth + 1) : NULL;
	} else if (type->kind == TYPE_FLOAT) {
		to->is_on_stack = ++to->floats > arch->go.float_count;
	} else if (type->kind == TYPE_FUNCTION) {
		assign_integer(to, first_bit, WORD_SIZE);
	} else if (type->kind == TYPE_UNKNOWN || type_size(type) > WORD_SIZE) {
		to->is_lost = true;
	} else {
		assign_integer(to, first_bit, type_size(type));
	}
	return NULL;
}

struct error *go_place_results(struct arena *arena, const member_vector *results,
			       struct location *locations)
{
	struct assignment before = {.arena = arena, .location.kind = LOCATION_PIECES};

	for (size_t i = 0; i < results->count; i++) {
		const struct type *type = results->items[i].type;
		struct assignment with = before;

		TRY(assign(&with, type, 0, 0));
		before.is_lost = with.is_lost;
		locations[i] = (struct location){.kind = LOCATION_NONE};
		if (with.is_lost || with.is_on_stack)
			continue;
		before.integers = with.integers;
		before.floats = with.floats;
		if (with.location.pieces.count == 1 &&
		    with.location.pieces.items->bits == 8 * type_size(type))
			locations[i] = with.location.pieces.items->location;
		else if (with.location.pieces.count)
			locations[i] = with.location;
	}
	return NULL;
}

static uint64_t alignment_of(const struct type *type, uint32_t depth)
{
	uint64_t most = 1;

	type = type_strip(type);
	if (type->kind == TYPE_ARRAY && depth < TYPE_MAX_DEPTH)
		return alignment_of(type->target, depth + 1);
	if (type->kind != TYPE_STRUCT)
		return type->size && type->size < WORD_SIZE ? type->size : WORD_SIZE;

	const member_vector *members;

	error_destroy(type_members(type, &members));
	for (size_t i = 0; i < members->count && most < WORD_SIZE && depth < TYPE_MAX_DEPTH; i++) {
		const uint64_t alignment = alignment_of(members->items[i].type, depth + 1);

		most = LARGER(most, alignment);
	}
	return most;
}

struct error *go_place_on_stack(struct arena *arena, const member_vector *parameters,
				uint64_t *offsets)
{
	struct assignment before = {.arena = arena};
	uint64_t next = 0;

	for (size_t i = 0; i < parameters->count; i++) {
		const struct type *type = parameters->items[i].type;
		struct assignment with = before;

		TRY(assign(&with, type, 0, 0));
		before.is_lost = with.is_lost;
		offsets[i] = GO_NOT_ON_STACK;
		if (!with.is_lost && with.is_on_stack) {
			const uint64_t alignment = alignment_of(type, 0);

			offsets[i] = (next + alignment - 1) / alignment * alignment;
			next = offsets[i] + type_size(type);
		} else {
			before.integers = with.integers;
			before.floats = with.floats;
		}
	}
	return NULL;
}

/* A goroutine starts with the two bounds of its stack. */
const struct expr *go_stack_top(struct arena *arena)
{
	const struct expr *goroutine = expr_leaf(arena, EXPR_REGISTER, arch->go.goroutine);

	return expr_load(arena, expr_offset(arena, goroutine, sizeof(uint64_t)), sizeof(uint64_t),
			 SPACE_USER);
}
