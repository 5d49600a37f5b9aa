#include "arch/effect.h"

#include "arch/architecture.h"

struct instruction_effect effect_of(struct arena *arena, const uint8_t *code, size_t size)
{
	struct instruction_effect effect = {arena, .written = NO_REGISTER};

	if (code)
		arch->code->effect(code, size, &effect);
	return effect;
}

static const struct expr *undo_node(const struct expr *node, void *context)
{
	const struct instruction_effect *effect = context;

	if (node->kind == EXPR_LOAD && (effect->writes_memory || !effect->is_known))
		return expr_unavailable();
	if (node->kind != EXPR_REGISTER)
		return node;
	if (!effect->is_known || node->number == arch->registers->instruction_pointer)
		return expr_unavailable();
	return node->number == effect->written ? effect->value : node;
}

static struct location undo(struct instruction_effect *effect, const struct location *after)
{
	struct location before = {.kind = after->kind, .offset = after->offset};

	vector_for_each(piece, &after->pieces) {
		struct piece undone = {piece->first_bit, piece->bits,
				       undo(effect, &piece->location)};

		if (undone.location.kind != LOCATION_NONE)
			vector_push(effect->arena, &before.pieces, undone);
	}
	if (after->kind == LOCATION_PIECES)
		return before.pieces.count ? before : (struct location){0};
	if (after->kind == LOCATION_POINTS_TO) {
		struct location target = undo(effect, after->target);

		before.target = arena_copy(effect->arena, &target, sizeof(target));
		return target.kind != LOCATION_NONE ? before : (struct location){0};
	}
	if (!after->expr || !expr_within_limits(after->expr) ||
	    (after->kind == LOCATION_MEMORY && (effect->writes_memory || !effect->is_known)))
		return (struct location){0};
	before.expr = expr_rewrite(effect->arena, after->expr, undo_node, effect);
	/* Registers under an entry value are those of the entry, which no instruction changes. */
	if (expr_contains(before.expr, EXPR_UNAVAILABLE) ||
	    (expr_contains(after->expr, EXPR_AT_ENTRY) && !expr_equal(before.expr, after->expr)))
		return (struct location){0};
	return before;
}

bool instruction_is_plain(const uint8_t *code, size_t size)
{
	CLEANUP_ARENA struct arena scratch = {0};

	return effect_of(&scratch, code, size).is_known;
}

struct location location_before_instruction(struct arena *arena, const struct location *after,
					    const uint8_t *code, size_t size)
{
	struct instruction_effect effect = effect_of(arena, code, size);

	return undo(&effect, after);
}
