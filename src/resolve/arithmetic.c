#include "resolve/arithmetic.h"

#include "resolve/access.h"
#include "spec/operators.h"
#include "type/builtin.h"

const struct type *convert_operands(struct arena *arena, struct operand *left,
				    struct operand *right)
{
	const struct type *a = operand_promoted(left), *b = operand_promoted(right);

	if (!a || !b)
		return NULL;

	const struct type *common =
		a->size > b->size || (a->size == b->size && !a->is_signed) ? a : b;
	struct operand *const both[] = {left, right};

	/* Only a sign that is lost changes a number that has been extended already. */
	for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
		if (both[i]->is_signed && !common->is_signed)
			both[i]->number = expr_bits(arena, both[i]->number, 0,
						    8 * (uint32_t)common->size, false);
	}
	return common;
}

/* An array stands for the address of its first element. */
static struct error *read_number(struct scope *scope, struct operand *operand)
{
	struct object *object = &operand->object;
	const bool is_array = object->kind == OBJECT_DATA &&
			      object_type_kind(object) == TYPE_ARRAY &&
			      operand->show.kind == SHOW_DEFAULT;
	const struct expr *address = is_array ? object_address(scope->arena, object) : NULL;

	if (address)
		*object = object_value(
			address, type_pointer_to(scope->arena, type_strip(object->type)->target));
	if (operand_is_shown_as_text(operand))
		TRY(operand_apply_type(scope, operand));
	return operand_read_number(scope, operand);
}

static struct error *wrong_operands(struct scope *scope, const char *operation,
				    const struct operand *left, const struct operand *right)
{
	const char *pointer = scope_text(scope, (right->is_pointer ? right : left)->span);

	return error_hint(error_new("%s cannot take %s and %s", operation,
				    operand_type_name(scope, left),
				    operand_type_name(scope, right)),
			  "to compute with an address, cast it: (long)%s", pointer);
}

static struct error *stride_of(struct scope *scope, const struct operand *pointer, uint64_t *size)
{
	scope->caller_memory = pointer->caller_memory;
	return scope_stride(scope, pointer->object.type, size);
}

static struct error *subtract_pointers(struct scope *scope, const struct operand *left,
				       const struct operand *right, struct object *out)
{
	struct arena *arena = scope->arena;
	const struct expr *bytes =
		expr_binary(arena, EXPR_SUBTRACT, false, left->number, right->number);
	uint64_t size, other;

	TRY(stride_of(scope, right, &other));
	TRY(stride_of(scope, left, &size));
	if (size != other)
		return wrong_operands(scope, "-", left, right);
	*out = object_value(size == 1 ? bytes
				      : expr_binary(arena, EXPR_DIVIDE, true, bytes,
						    expr_constant(arena, size)),
			    type_integer(64, true));
	return NULL;
}

static struct error *move_pointer(struct scope *scope, enum expr_kind kind,
				  const struct operand *pointer, const struct operand *count,
				  struct object *out)
{
	struct arena *arena = scope->arena;
	uint64_t size;

	TRY(stride_of(scope, pointer, &size));

	const struct expr *bytes = size == 1
					   ? count->number
					   : expr_binary(arena, EXPR_MULTIPLY, false, count->number,
							 expr_constant(arena, size));

	*out = object_value(expr_binary(arena, kind, false, pointer->number, bytes),
			    pointer->object.type);
	return NULL;
}

static struct error *compute(struct scope *scope, enum operator_kind kind, struct operand *left,
			     struct operand *right, struct object *out)
{
	static const enum expr_kind operations[OPERATORS] = {
		[OPERATOR_MULTIPLY] = EXPR_MULTIPLY,
		[OPERATOR_DIVIDE] = EXPR_DIVIDE,
		[OPERATOR_REMAINDER] = EXPR_REMAINDER,
		[OPERATOR_ADD] = EXPR_ADD,
		[OPERATOR_SUBTRACT] = EXPR_SUBTRACT,
		[OPERATOR_SHIFT_LEFT] = EXPR_SHIFT_LEFT,
		[OPERATOR_SHIFT_RIGHT] = EXPR_SHIFT_RIGHT,
		[OPERATOR_BIT_AND] = EXPR_AND,
		[OPERATOR_BIT_XOR] = EXPR_XOR,
		[OPERATOR_BIT_OR] = EXPR_OR,
	};
	const bool is_sum = kind == OPERATOR_ADD || kind == OPERATOR_SUBTRACT;
	const bool is_shift = kind == OPERATOR_SHIFT_LEFT || kind == OPERATOR_SHIFT_RIGHT;

	if (kind == OPERATOR_SUBTRACT && left->is_pointer && right->is_pointer)
		return subtract_pointers(scope, left, right, out);
	if (is_sum && left->is_pointer && !right->is_pointer)
		return move_pointer(scope, operations[kind], left, right, out);
	if (kind == OPERATOR_ADD && right->is_pointer && !left->is_pointer)
		return move_pointer(scope, EXPR_ADD, right, left, out);
	/* The operators on bits take a pointer as a number, which C would have cast. */
	if ((left->is_pointer || right->is_pointer) &&
	    (is_sum || kind == OPERATOR_MULTIPLY || kind == OPERATOR_DIVIDE))
		return wrong_operands(scope, operator_rows[kind].name, left, right);

	const struct type *type =
		is_shift ? operand_promoted(left) : convert_operands(scope->arena, left, right);

	*out = object_value(expr_binary(scope->arena, operations[kind], type && type->is_signed,
					left->number, right->number),
			    type);
	return NULL;
}

struct error *scope_arithmetic(struct scope *scope, enum operator_kind kind, struct operand *left,
			       struct operand *right, struct object *out)
{
	TRY(read_number(scope, left));
	TRY(read_number(scope, right));
	scope->caller_memory = CALLER_MEMORY_NONE;
	TRY(compute(scope, kind, left, right, out));
	out->is_constant = left->object.is_constant && right->object.is_constant &&
			   out->location.kind != LOCATION_NONE;
	out->is_computed =
		kind != OPERATOR_BIT_AND || left->object.is_computed || right->object.is_computed;
	out->is_swapped = left->is_swapped || right->is_swapped;
	return NULL;
}

struct error *scope_unary(struct scope *scope, enum operator_kind kind, struct operand *operand,
			  struct object *out)
{
	struct arena *arena = scope->arena;

	TRY(read_number(scope, operand));
	if (operand->is_pointer && kind != OPERATOR_COMPLEMENT)
		return error_hint(error_new("%s cannot take %s", operator_rows[kind].name,
					    operand_type_name(scope, operand)),
				  "to compute with an address, cast it: (long)%s",
				  scope_text(scope, operand->span));

	const struct expr *number = operand->number;

	if (kind == OPERATOR_COMPLEMENT)
		number = expr_binary(arena, EXPR_XOR, false, number,
				     expr_constant(arena, UINT64_MAX));
	else if (kind == OPERATOR_NEGATE)
		number = expr_binary(arena, EXPR_SUBTRACT, false, expr_constant(arena, 0), number);
	*out = object_value(number, operand_promoted(operand));
	out->is_constant = operand->object.is_constant;
	out->is_computed = true;
	out->is_swapped = operand->is_swapped;
	return NULL;
}

static bool is_null(const struct operand *operand)
{
	return operand->number->kind == EXPR_CONSTANT && !operand->number->number;
}

struct error *scope_choice(struct scope *scope, const struct expr *condition, struct operand *left,
			   struct operand *right, struct object *out)
{
	const struct operand *pointer = NULL;
	const struct type *type;

	if (left->object.kind != OBJECT_DATA || right->object.kind != OBJECT_DATA)
		return error_hint(
			error_new("?: chooses between numbers or pointers, and not between texts"),
			"show the condition itself, or give each text a spec with a filter");
	TRY(read_number(scope, left));
	TRY(read_number(scope, right));
	if (left->is_pointer && right->is_pointer) {
		const struct type *a = type_strip(type_strip(left->object.type)->target),
				  *b = type_strip(type_strip(right->object.type)->target);

		if (a->kind != TYPE_VOID && b->kind != TYPE_VOID &&
		    (has_members(a) ? !same_text(a->name, b->name) : type_size(a) != type_size(b)))
			return wrong_operands(scope, "?:", left, right);
		pointer = a->kind == TYPE_VOID ? left : right;
	} else if (left->is_pointer || right->is_pointer) {
		pointer = left->is_pointer ? left : right;
		if (!is_null(pointer == left ? right : left))
			return wrong_operands(scope, "?:", left, right);
	}
	type = pointer ? pointer->object.type : convert_operands(scope->arena, left, right);
	scope->caller_memory = left->caller_memory ?: right->caller_memory;
	*out = object_value(expr_select(scope->arena, condition, left->number, right->number),
			    type);
	out->is_computed = true;
	out->is_swapped = left->is_swapped || right->is_swapped;
	return NULL;
}
