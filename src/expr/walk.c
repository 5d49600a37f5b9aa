/* Questions about whole expression trees, and copies of them. */
#include "expr/expr.h"

void expr_operands(const struct expr *expr, const struct expr *operands[EXPR_OPERANDS])
{
	operands[0] = expr->condition;
	operands[1] = expr->left;
	operands[2] = expr->right;
	operands[3] = expr->capture ? expr->capture->source : NULL;
	operands[4] = expr->capture ? expr->capture->length : NULL;
}

static bool fits(const struct expr *expr, uint32_t depth, uint32_t *nodes)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr)
		return true;
	if (depth > EXPR_MAX_DEPTH || ++*nodes > EXPR_MAX_NODES)
		return false;
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		if (!fits(operands[i], depth + 1, nodes))
			return false;
	return true;
}

bool expr_within_limits(const struct expr *expr)
{
	uint32_t nodes = 0;

	return fits(expr, 1, &nodes);
}

uint32_t expr_size(const struct expr *expr)
{
	uint32_t nodes = 0;

	return fits(expr, 1, &nodes) ? nodes : UINT32_MAX;
}

bool expr_contains(const struct expr *expr, enum expr_kind kind)
{
	const struct expr *operands[EXPR_OPERANDS];

	if (!expr || expr->kind == kind)
		return expr != NULL;
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		if (expr_contains(operands[i], kind))
			return true;
	return false;
}

static bool same_node(const struct expr *a, const struct expr *b)
{
	if (a->kind != b->kind || a->number != b->number || a->size != b->size ||
	    a->space != b->space || a->image != b->image || a->is_signed != b->is_signed ||
	    a->is_glob != b->is_glob || !a->name != !b->name || !a->capture != !b->capture)
		return false;
	if (a->name && !equals(a->name, b->name))
		return false;
	return !a->capture ||
	       (a->capture->kind == b->capture->kind && a->capture->size == b->capture->size &&
		a->capture->space == b->capture->space);
}

bool expr_equal(const struct expr *a, const struct expr *b)
{
	const struct expr *of_a[EXPR_OPERANDS], *of_b[EXPR_OPERANDS];

	if (a == b || !a || !b)
		return a == b;
	if (!same_node(a, b))
		return false;
	expr_operands(a, of_a);
	expr_operands(b, of_b);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		if (!expr_equal(of_a[i], of_b[i]))
			return false;
	return true;
}

const struct expr *expr_rewrite(struct arena *arena, const struct expr *expr,
				expr_replacer *replace, void *context)
{
	if (!expr)
		return NULL;
	struct expr *copy = arena_copy(arena, expr, sizeof(*expr));

	copy->name = expr->name ? arena_strdup(arena, expr->name) : NULL;
	copy->condition = expr_rewrite(arena, expr->condition, replace, context);
	copy->left = expr_rewrite(arena, expr->left, replace, context);
	copy->right = expr_rewrite(arena, expr->right, replace, context);
	if (expr->capture) {
		struct capture *capture = arena_copy(arena, expr->capture, sizeof(*capture));

		capture->source = expr_rewrite(arena, capture->source, replace, context);
		capture->length = expr_rewrite(arena, capture->length, replace, context);
		copy->capture = capture;
	}
	return replace ? replace(copy, context) : copy;
}
