/* The trees are built without the constructors of expr.h, so that nothing is folded away. */
#include "model.h"

#include <fnmatch.h>

enum {
	MEMORY_MASK = 0xff,
	TEXT_SIZE = 96,
	TEXTS = 8,
};

static struct {
	uint8_t bytes[MEMORY_MASK + 32];
	char texts[TEXTS][TEXT_SIZE];
} memory;

static uint64_t next(struct generator *generator)
{
	uint64_t mixed = generator->state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

static uint32_t below(struct generator *generator, uint32_t limit)
{
	return (uint32_t)(next(generator) % limit);
}

void model_init(struct generator *generator)
{
	for (size_t i = 0; i < sizeof(memory.bytes); i++)
		memory.bytes[i] = below(generator, 3) ? (uint8_t)next(generator) : 0;
	for (size_t i = 0; i < TEXTS; i++) {
		size_t length = i < TEXTS - 2 ? i : TEXT_SIZE - i;

		for (size_t j = 0; j < length; j++)
			memory.texts[i][j] = "aab*"[below(generator, 4)];
	}
}

uint64_t random_number(struct generator *generator)
{
	static const unsigned edges[] = {0, 1, 6, 7, 8, 15, 16, 31, 32, 63};
	uint64_t near_edge =
		(1ULL << edges[below(generator, ARRAY_SIZE(edges))]) - below(generator, 2);

	switch (below(generator, 4)) {
	case 0:
		return next(generator);
	case 1:
		return -near_edge;
	default:
		return near_edge;
	}
}

#define NODE(...) arena_new(generator->arena, struct expr, __VA_ARGS__)

static const struct expr *constant(struct generator *generator, uint64_t number)
{
	return NODE(.kind = EXPR_CONSTANT, .number = number);
}

static const struct expr *input(struct generator *generator)
{
	const struct expr *argument =
		NODE(.kind = EXPR_ARGUMENT, .number = below(generator, MODEL_ARGUMENTS));

	if (!generator->is_return)
		return argument;
	if (below(generator, 4))
		return NODE(.kind = EXPR_AT_ENTRY, .left = argument);
	return NODE(.kind = EXPR_RETURN_VALUE);
}

static const struct expr *bits_of(struct generator *generator, const struct expr *value)
{
	uint32_t size = below(generator, 2) ? 8U << below(generator, 4) : 1 + below(generator, 64);
	uint32_t first = below(generator, 2) ? 0 : below(generator, 65 - size);

	return NODE(.kind = EXPR_BITS, .left = value, .size = size, .number = first,
		    .is_signed = below(generator, 2));
}

static const struct expr *index_into(struct generator *generator, const void *base, uint64_t mask,
				     uint64_t stride, const struct expr *index)
{
	index = NODE(.kind = EXPR_AND, .left = index, .right = constant(generator, mask));
	index = NODE(.kind = EXPR_MULTIPLY, .left = index, .right = constant(generator, stride));
	return NODE(.kind = EXPR_ADD, .left = index, .right = constant(generator, (uintptr_t)base));
}

/* One in eight is from the first page, which is never mapped. */
static const struct expr *load(struct generator *generator, const struct expr *index)
{
	const struct expr *address = index_into(
		generator, below(generator, 8) ? memory.bytes : NULL, MEMORY_MASK, 1, index);

	return NODE(.kind = EXPR_LOAD, .left = address, .number = below(generator, 16),
		    .size = 1U << below(generator, 4),
		    .space = below(generator, 2) ? SPACE_USER : SPACE_BY_ADDRESS);
}

static const struct expr *match(struct generator *generator, const struct expr *index)
{
	static const char *const parts[] = {"a", "a", "b", "*", "*", "?", "[a-b]", "[!a]", "\\*"};
	const char *pattern = "";
	bool is_glob = below(generator, 4);

	for (uint32_t count = below(generator, 6); count; count--)
		pattern = arena_printf(generator->arena, "%s%s", pattern,
				       parts[below(generator, ARRAY_SIZE(parts))]);
	if (!below(generator, 3)) /* Some are longer than a word of states. */
		pattern = memory.texts[below(generator, TEXTS)];
	return NODE(.kind = EXPR_MATCH, .name = pattern, .is_glob = is_glob,
		    .capture = arena_new(generator->arena, struct capture, .kind = CAPTURE_STRING,
					 .source = index_into(generator, memory.texts, TEXTS - 1,
							      TEXT_SIZE, index)));
}

static const struct expr *random_operation(struct generator *generator, unsigned depth)
{
	const struct expr *left = random_expression(generator, depth);
	const struct expr *right = random_expression(generator, depth);

	switch (below(generator, 16)) {
	case 0:
	case 1:
		return load(generator, left);
	case 2:
		return NODE(.kind = EXPR_NOT_NULL, .left = left);
	case 3:
	case 4:
		return bits_of(generator, left);
	case 5:
		return NODE(.kind = EXPR_SWAP, .left = left, .size = 2U << below(generator, 3));
	case 6:
		return NODE(.kind = EXPR_SELECT, .left = left, .right = right,
			    .condition = random_expression(generator, depth));
	case 7:
		return NODE(.kind = EXPR_HOLDS, .left = left);
	case 8:
		return match(generator, left);
	default:
		return NODE(.kind = EXPR_ADD + below(generator, EXPR_LESS_EQUAL - EXPR_ADD + 1),
			    .left = left, .right = right, .is_signed = below(generator, 2));
	}
}

const struct expr *random_expression(struct generator *generator, unsigned depth)
{
	const struct expr **recent =
		&generator->recent[below(generator, ARRAY_SIZE(generator->recent))];

	if (depth && below(generator, 8)) {
		const struct expr *expr = random_operation(generator, depth - 1);

		if (depth == 1 && !expr_contains(expr, EXPR_SELECT))
			*recent = expr_within_limits(expr) ? expr : NULL;
		return expr;
	}
	if (depth && *recent)
		return *recent;
	if (below(generator, 64) == 0)
		return expr_unavailable();
	return below(generator, 3) ? input(generator)
				   : constant(generator, random_number(generator));
}

static const struct expr *random_comparison(struct generator *generator)
{
	const struct expr *value =
		below(generator, 4) ? input(generator) : random_expression(generator, 2);
	const struct expr *number = constant(generator, random_number(generator));
	bool is_reversed = below(generator, 2);

	if (below(generator, 2))
		value = bits_of(generator, value);
	if (!below(generator, 3))
		value = NODE(.kind = EXPR_AND, .left = value,
			     .right = constant(generator, random_number(generator)));
	if (below(generator, 4))
		value = NODE(.kind = EXPR_NOT_EQUAL + below(generator, 3),
			     .left = is_reversed ? number : value,
			     .right = is_reversed ? value : number,
			     .is_signed = below(generator, 2));
	return NODE(.kind = EXPR_HOLDS, .left = value);
}

const struct expr *random_filter(struct generator *generator)
{
	const struct expr *first = random_comparison(generator), *zero = constant(generator, 0);

	if (!below(generator, 3))
		return NODE(.kind = EXPR_HOLDS, .left = below(generator, 2)
								? match(generator, input(generator))
								: random_expression(generator, 2));
	switch (below(generator, 6)) {
	case 0:
		return NODE(.kind = EXPR_EQUAL, .left = first, .right = zero);
	case 1:
		return NODE(.kind = EXPR_SELECT, .condition = first,
			    .left = random_comparison(generator), .right = zero);
	case 2:
		return NODE(.kind = EXPR_OR, .left = first, .right = random_comparison(generator));
	default:
		return first;
	}
}

static struct outcome number(uint64_t value)
{
	return (struct outcome){value, DATUM_OK};
}

static struct outcome failure(enum datum_status status)
{
	return (struct outcome){0, status};
}

static struct outcome calculate(const struct expr *expr, uint64_t left, uint64_t right)
{
	__extension__ __int128 a = expr->is_signed ? (__int128)(int64_t)left : (__int128)left;
	__extension__ __int128 b = expr->is_signed ? (__int128)(int64_t)right : (__int128)right;

	switch (expr->kind) {
	case EXPR_ADD:
		return number(left + right);
	case EXPR_SUBTRACT:
		return number(left - right);
	case EXPR_MULTIPLY:
		return number(left * right);
	case EXPR_DIVIDE:
		return b ? number((uint64_t)(a / b)) : failure(DATUM_UNAVAILABLE);
	case EXPR_REMAINDER:
		return b ? number((uint64_t)(a % b)) : failure(DATUM_UNAVAILABLE);
	case EXPR_SHIFT_RIGHT:
		return number((uint64_t)(a >> SMALLER(right, 64)));
	case EXPR_SHIFT_LEFT:
		return number(right < 64 ? left << right : 0);
	case EXPR_AND:
		return number(left & right);
	case EXPR_OR:
		return number(left | right);
	case EXPR_XOR:
		return number(left ^ right);
	case EXPR_EQUAL:
		return number(a == b);
	case EXPR_NOT_EQUAL:
		return number(a != b);
	case EXPR_LESS:
		return number(a < b);
	default:
		return number(a <= b);
	}
}

static struct outcome read_memory(uint64_t address, uint32_t size)
{
	uint64_t offset = address - (uintptr_t)memory.bytes, value = 0;

	if (offset >= sizeof(memory.bytes))
		return failure(DATUM_FAULT);
	memcpy(&value, memory.bytes + offset, size);
	return number(value);
}

static uint64_t extract_bits(const struct expr *expr, uint64_t value)
{
	uint64_t result = 0;

	for (uint32_t bit = 0; bit < (expr->is_signed ? 64 : expr->size); bit++)
		result |= (value >> (expr->number + SMALLER(bit, expr->size - 1)) & 1) << bit;
	return result;
}

static uint64_t reverse_bytes(uint64_t value, uint32_t size)
{
	uint64_t result = 0;

	for (; size; size--, value >>= 8)
		result = result << 8 | (value & 0xff);
	return result;
}

static bool matches(const struct expr *expr, uint64_t address)
{
	const char *text = memory.texts[(address - (uintptr_t)memory.texts) / TEXT_SIZE];

	return expr->is_glob ? fnmatch(expr->name, text, 0) == 0 : equals(expr->name, text);
}

static struct outcome apply(const struct expr *expr, uint64_t first, const struct call *call)
{
	struct outcome second;

	switch (expr->kind) {
	case EXPR_AT_ENTRY:
		return number(first);
	case EXPR_LOAD:
		return read_memory(first + expr->number, expr->size);
	case EXPR_NOT_NULL:
		return first ? number(first) : failure(DATUM_NULL);
	case EXPR_BITS:
		return number(extract_bits(expr, first));
	case EXPR_SWAP:
		return number(reverse_bytes(first, expr->size));
	case EXPR_SELECT:
		return evaluate(first ? expr->left : expr->right, call);
	case EXPR_HOLDS:
		return number(first != 0);
	case EXPR_MATCH:
		return number(matches(expr, first));
	default:
		second = evaluate(expr->right, call);
		return second.status ? second : calculate(expr, first, second.value);
	}
}

struct outcome evaluate(const struct expr *expr, const struct call *call)
{
	const struct expr *operand = expr->left;

	switch (expr->kind) {
	case EXPR_UNAVAILABLE:
		return failure(DATUM_UNAVAILABLE);
	case EXPR_CONSTANT:
		return number(expr->number);
	case EXPR_ARGUMENT:
		return number(call->arguments[expr->number]);
	case EXPR_RETURN_VALUE:
		return number(call->result);
	case EXPR_SELECT:
		operand = expr->condition;
		break;
	case EXPR_MATCH:
		operand = expr->capture->source;
		break;
	default:
		break;
	}

	struct outcome first = evaluate(operand, call);

	if (first.status)
		return expr->kind == EXPR_HOLDS ? number(0) : first;
	return apply(expr, first.value, call);
}
