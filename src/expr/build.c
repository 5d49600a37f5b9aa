/* The constructors of expressions, which fold whatever is known before a probe is hit. */
#include "expr/properties.h"

static bool is_unavailable(const struct expr *expr)
{
	return expr->kind == EXPR_UNAVAILABLE;
}

static bool is_constant(const struct expr *expr)
{
	return expr->kind == EXPR_CONSTANT;
}

static bool is_offset(const struct expr *expr)
{
	return expr->kind == EXPR_ADD && is_constant(expr->right);
}

const struct expr *expr_leaf(struct arena *arena, enum expr_kind kind, uint64_t number)
{
	return arena_new(arena, struct expr, .kind = kind, .number = number);
}

const struct expr *expr_constant(struct arena *arena, uint64_t number)
{
	return expr_leaf(arena, EXPR_CONSTANT, number);
}

const struct expr *expr_unavailable(void)
{
	static const struct expr unavailable = {.kind = EXPR_UNAVAILABLE};

	return &unavailable;
}

const struct expr *expr_address(struct arena *arena, uint32_t image, const char *anchor,
				uint64_t offset)
{
	return arena_new(arena, struct expr, .kind = EXPR_ADDRESS, .image = image, .name = anchor,
			 .number = offset);
}

const struct expr *expr_at_entry(struct arena *arena, const struct expr *value)
{
	if (is_unavailable(value) || is_constant(value) || value->kind == EXPR_AT_ENTRY)
		return value;
	return arena_new(arena, struct expr, .kind = EXPR_AT_ENTRY, .left = value);
}

const struct expr *expr_load(struct arena *arena, const struct expr *address, uint32_t size,
			     enum memory_space space)
{
	if (is_unavailable(address))
		return address;
	return arena_new(arena, struct expr, .kind = EXPR_LOAD, .size = size, .space = space,
			 .left = is_offset(address) ? address->left : address,
			 .number = is_offset(address) ? address->right->number : 0);
}

const struct expr *expr_not_null(struct arena *arena, const struct expr *pointer)
{
	if (is_unavailable(pointer) || pointer->kind == EXPR_NOT_NULL ||
	    pointer->kind == EXPR_ADDRESS || pointer->kind == EXPR_CURRENT ||
	    (is_constant(pointer) && pointer->number))
		return pointer;
	return arena_new(arena, struct expr, .kind = EXPR_NOT_NULL, .left = pointer);
}

static uint64_t extract_bits(uint64_t value, uint32_t first, uint32_t count, bool is_signed)
{
	uint64_t top = value << (64 - first - count);

	return is_signed ? (uint64_t)((int64_t)top >> (64 - count)) : top >> (64 - count);
}

const struct expr *expr_bits(struct arena *arena, const struct expr *value, uint32_t first,
			     uint32_t count, bool is_signed)
{
	if (count == 0 || count > 64 || first > 64 - count)
		return expr_unavailable();
	if (is_unavailable(value) || count == 64)
		return value;
	if (is_constant(value))
		return expr_constant(arena, extract_bits(value->number, first, count, is_signed));
	if (value->kind == EXPR_BITS && first + count <= value->size)
		return expr_bits(arena, value->left, (uint32_t)value->number + first, count,
				 is_signed);
	if (value->kind == EXPR_LOAD && first == 0 && count >= 8 * value->size + is_signed)
		return value;
	return arena_new(arena, struct expr, .kind = EXPR_BITS, .left = value, .number = first,
			 .size = count, .is_signed = is_signed);
}

const struct expr *expr_swap(struct arena *arena, const struct expr *value, uint32_t size)
{
	if (is_unavailable(value))
		return value;
	if (is_constant(value))
		return expr_constant(arena, __builtin_bswap64(value->number) >> (64 - 8 * size));
	return arena_new(arena, struct expr, .kind = EXPR_SWAP, .left = value, .size = size);
}

static uint64_t divide(enum expr_kind kind, bool is_signed, uint64_t a, uint64_t b)
{
	if (!is_signed)
		return kind == EXPR_DIVIDE ? a / b : a % b;
	if ((int64_t)b == -1) /* The least number over -1 overflows in C. */
		return kind == EXPR_DIVIDE ? -a : 0;
	return (uint64_t)(kind == EXPR_DIVIDE ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b);
}

static uint64_t compute(enum expr_kind kind, bool is_signed, uint64_t a, uint64_t b)
{
	switch (kind) {
	case EXPR_ADD:
		return a + b;
	case EXPR_SUBTRACT:
		return a - b;
	case EXPR_MULTIPLY:
		return a * b;
	case EXPR_DIVIDE:
	case EXPR_REMAINDER:
		return divide(kind, is_signed, a, b);
	case EXPR_SHIFT_RIGHT:
		if (is_signed)
			return (uint64_t)((int64_t)a >> SMALLER(b, 63));
		return b < 64 ? a >> b : 0;
	case EXPR_SHIFT_LEFT:
		return b < 64 ? a << b : 0;
	case EXPR_AND:
		return a & b;
	case EXPR_OR:
		return a | b;
	case EXPR_XOR:
		return a ^ b;
	case EXPR_EQUAL:
		return a == b;
	case EXPR_NOT_EQUAL:
		return a != b;
	case EXPR_LESS:
		return is_signed ? (int64_t)a < (int64_t)b : a < b;
	case EXPR_LESS_EQUAL:
		return is_signed ? (int64_t)a <= (int64_t)b : a <= b;
	case EXPR_UNAVAILABLE:
	case EXPR_CONSTANT:
	case EXPR_REGISTER:
	case EXPR_ARGUMENT:
	case EXPR_RETURN_VALUE:
	case EXPR_ADDRESS:
	case EXPR_CPU:
	case EXPR_CURRENT:
	case EXPR_TASK:
	case EXPR_LATENCY:
	case EXPR_WRITTEN:
	case EXPR_SINCE_START:
	case EXPR_KEPT:
	case EXPR_DIGEST:
	case EXPR_AT_ENTRY:
	case EXPR_LOAD:
	case EXPR_NOT_NULL:
	case EXPR_BITS:
	case EXPR_SWAP:
	case EXPR_SELECT:
	case EXPR_HOLDS:
	case EXPR_MATCH:
		break;
	}
	abort();
}

const struct expr *expr_binary(struct arena *arena, enum expr_kind kind, bool is_signed,
			       const struct expr *left, const struct expr *right)
{
	bool divides = kind == EXPR_DIVIDE || kind == EXPR_REMAINDER;
	bool has_sign = expr_properties(kind).has_sign;

	if (is_unavailable(left) || is_unavailable(right) ||
	    (divides && is_constant(right) && right->number == 0))
		return expr_unavailable();
	if (is_constant(left) && is_constant(right))
		return expr_constant(arena, compute(kind, is_signed, left->number, right->number));
	if (kind == EXPR_ADD && is_constant(left))
		return expr_offset(arena, right, left->number);
	if ((kind == EXPR_ADD || kind == EXPR_SUBTRACT) && is_constant(right))
		return expr_offset(arena, left, kind == EXPR_ADD ? right->number : -right->number);
	return arena_new(arena, struct expr, .kind = kind, .is_signed = is_signed && has_sign,
			 .left = left, .right = right);
}

const struct expr *expr_offset(struct arena *arena, const struct expr *value, uint64_t offset)
{
	if (is_unavailable(value) || offset == 0)
		return value;
	if (is_constant(value))
		return expr_constant(arena, value->number + offset);
	if (value->kind == EXPR_ADDRESS)
		return expr_address(arena, value->image, value->name, value->number + offset);
	if (is_offset(value))
		return expr_offset(arena, value->left, value->right->number + offset);
	return arena_new(arena, struct expr, .kind = EXPR_ADD, .left = value,
			 .right = expr_constant(arena, offset));
}

const struct expr *expr_select(struct arena *arena, const struct expr *condition,
			       const struct expr *if_true, const struct expr *if_false)
{
	if (is_unavailable(condition))
		return condition;
	if (is_constant(condition))
		return condition->number ? if_true : if_false;
	return arena_new(arena, struct expr, .kind = EXPR_SELECT, .condition = condition,
			 .left = if_true, .right = if_false);
}

const struct expr *expr_holds(struct arena *arena, const struct expr *value)
{
	if (is_unavailable(value) || is_constant(value))
		return expr_constant(arena, is_constant(value) && value->number);
	if (value->kind == EXPR_HOLDS)
		return value;
	return arena_new(arena, struct expr, .kind = EXPR_HOLDS, .left = value);
}

const struct expr *expr_split_offset(const struct expr *address, uint64_t *offset)
{
	for (; is_offset(address); address = address->left)
		*offset += address->right->number;
	return address;
}
