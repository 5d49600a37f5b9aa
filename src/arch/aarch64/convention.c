/*
 * The procedure call standard of arm64, AAPCS64. Up to four floats of one type go in vector
 * registers. Any other value of up to 16 bytes goes in general registers, and a larger one is
 * passed by its address. A value is never split: if it does not fit, it and all later ones of its
 * kind go on the stack. Once a type leaves doubt, the parameters after it get no location.
 */
#include "arch/aarch64/aarch64.h"
#include "arch/placement.h"

enum {
	VECTOR_ARGUMENT_REGISTERS = 8,
	MOST_FLOATS = 4,
	PAIR_ALIGNMENT = 16,
};

struct shape {
	uint64_t size, alignment;
	uint64_t float_size; /* of each float in it; 0 if there is none */
	size_t visits;
	bool is_mixed; /* it holds something besides floats of one size */
	bool is_unknown, is_by_reference;
	bool has_doubtful_alignment;
};

struct call {
	struct arena *arena;
	struct call_layout *layout;
	uint32_t registers, vector_registers;
	uint64_t stack_bytes;
	bool is_lost;
};

static struct error *add_type(struct shape *shape, const struct type *type, int depth,
			      uint64_t *alignment, uint64_t *floats);

static void add_scalar(struct shape *shape, const struct type *type, uint64_t *alignment,
		       uint64_t *floats)
{
	const bool is_complex = type->name && strstr(type->name, "complex");

	*alignment = LARGER(type->size, 1);
	shape->is_unknown |= !type->size || type->size > MAX_REGISTER_BYTES ||
			     type->size & (type->size - 1) || is_complex;
	if (type->kind != TYPE_FLOAT) {
		shape->is_mixed = true;
		return;
	}
	shape->is_mixed |= shape->float_size && shape->float_size != type->size;
	shape->float_size = type->size;
	*floats = 1;
}

/* An alignment that the whole type is given does not count, unlike that of a member. */
static struct error *add_members(struct shape *shape, const struct type *type, int depth,
				 uint64_t *alignment, uint64_t *floats)
{
	const member_vector *members;
	uint64_t end = 0;

	shape->is_by_reference |= type->is_passed_by_reference;
	shape->is_unknown |= type->is_declaration;
	TRY(type_members(type, &members));
	vector_for_each(member, members) {
		uint64_t own, own_floats;

		TRY(add_type(shape, member->type, depth + 1, &own, &own_floats));
		*floats = type->kind == TYPE_UNION ? LARGER(*floats, own_floats)
						   : *floats + own_floats;
		*alignment = LARGER(*alignment, LARGER(own, member->alignment));
		end = LARGER(end, member->first_bit / 8 + type_size(member->type));
	}
	/* Debug info need not tell whose alignment it is, nor whether a struct is packed. */
	shape->has_doubtful_alignment |= type->alignment > LARGER(*alignment, WORD_SIZE) ||
					 type->size > ROUND_UP(end, *alignment) ||
					 type->size % *alignment;
	return NULL;
}

/* Adds a part of the value to its shape, and gives the alignment and the floats of that part. */
static struct error *add_type(struct shape *shape, const struct type *type, int depth,
			      uint64_t *alignment, uint64_t *floats)
{
	*alignment = 1;
	*floats = 0;
	type = type_strip(type);
	if (depth >= TYPE_MAX_DEPTH || ++shape->visits > MAX_VISITS)
		type = &type_unknown;
	switch (type->kind) {
	case TYPE_INTEGER:
	case TYPE_BOOL:
	case TYPE_ENUM:
	case TYPE_POINTER:
	case TYPE_FLOAT:
		add_scalar(shape, type, alignment, floats);
		break;
	case TYPE_ARRAY:
		TRY(add_type(shape, type->target, depth + 1, alignment, floats));
		*floats *= SMALLER(type->count, MOST_FLOATS + 1);
		/* Compilers differ on whether floats and an empty array are still just floats. */
		shape->is_unknown |= !type->count && !shape->is_mixed;
		break;
	case TYPE_STRUCT:
	case TYPE_UNION:
		return add_members(shape, type, depth, alignment, floats);
	case TYPE_VOID:
	case TYPE_FUNCTION:
	case TYPE_TYPEDEF:
	case TYPE_CONST:
	case TYPE_UNKNOWN:
		shape->is_unknown = true;
	}
	return NULL;
}

/* `*floats` is how many vector registers the value takes, or 0. */
static struct error *classify(const struct type *type, struct shape *shape, uint64_t *floats)
{
	*shape = (struct shape){.size = type_size(type)};
	TRY(add_type(shape, type, 0, &shape->alignment, floats));
	/* C passes no arrays, so this is a vector. An empty class is passed by GCC alone. */
	shape->is_unknown |= type_strip(type)->kind == TYPE_ARRAY ||
			     (shape->size && !shape->is_mixed && !*floats);
	if (shape->is_mixed || shape->is_by_reference || *floats > MOST_FLOATS ||
	    *floats * shape->float_size != shape->size)
		*floats = 0;
	if (shape->is_by_reference || (!*floats && shape->size > MAX_REGISTER_BYTES &&
				       (!shape->is_unknown || shape->is_mixed)))
		*shape = (struct shape){
			.size = WORD_SIZE, .alignment = WORD_SIZE, .is_by_reference = true};
	return NULL;
}

static struct location in_words(struct call *call, const struct shape *shape, uint64_t first)
{
	const struct expr *words[MAX_REGISTER_WORDS] = {0};

	for (uint64_t i = 0; i * WORD_SIZE < shape->size; i++)
		words[i] = layout_use_word(call->arena, call->layout, first + i);
	return location_of_words(call->arena, shape->size, shape->is_by_reference, words);
}

static struct location place_on_stack(struct call *call, const struct shape *shape)
{
	const uint64_t offset =
		ROUND_UP(call->stack_bytes, SMALLER(shape->alignment, PAIR_ALIGNMENT));

	call->is_lost = shape->has_doubtful_alignment && shape->size % PAIR_ALIGNMENT == 0 &&
			call->stack_bytes % PAIR_ALIGNMENT;
	call->stack_bytes = offset + ROUND_UP(shape->size, WORD_SIZE);
	if (call->is_lost)
		return (struct location){.kind = LOCATION_NONE};
	if (shape->size <= MAX_REGISTER_BYTES)
		return in_words(call, shape, A64_ARGUMENT_REGISTERS + offset / WORD_SIZE);
	return (struct location){.kind = LOCATION_MEMORY,
				 .expr = expr_offset(call->arena,
						     expr_leaf(call->arena, EXPR_REGISTER, A64_SP),
						     offset)};
}

static struct error *place_parameter(struct call *call, const struct type *type,
				     struct location *location)
{
	struct shape shape;
	uint64_t floats;

	TRY(classify(type, &shape, &floats));

	const uint32_t words = (uint32_t)(ROUND_UP(shape.size, WORD_SIZE) / WORD_SIZE);

	call->is_lost |= shape.is_unknown || (!floats && shape.has_doubtful_alignment &&
					      shape.size == PAIR_ALIGNMENT && call->registers % 2);
	call->layout->is_sequential &= !call->is_lost && !floats && words;
	if (call->is_lost || !words)
		return NULL;
	if (floats) {
		call->vector_registers += (uint32_t)floats;
		if (call->vector_registers > VECTOR_ARGUMENT_REGISTERS)
			*location = place_on_stack(call, &shape);
		return NULL;
	}
	call->registers += shape.alignment >= PAIR_ALIGNMENT ? call->registers % 2 : 0;
	*location = call->registers + words > A64_ARGUMENT_REGISTERS
			    ? place_on_stack(call, &shape)
			    : in_words(call, &shape, call->registers);
	call->registers = SMALLER(call->registers + words, A64_ARGUMENT_REGISTERS);
	call->layout->is_sequential &= !call->is_lost && !shape.is_by_reference;
	return NULL;
}

/* The address for a large result comes in x8, which the function need not keep or give back. */
static struct error *place_result(struct call *call, const struct type *type)
{
	struct arena *arena = call->arena;
	const struct expr *words[MAX_REGISTER_WORDS] = {expr_leaf(arena, EXPR_RETURN_VALUE, 0),
							expr_leaf(arena, EXPR_REGISTER, 1)};
	struct shape shape;
	uint64_t floats;

	if (type_strip(type)->kind == TYPE_VOID)
		return NULL;
	TRY(classify(type, &shape, &floats));
	call->layout->is_sequential &= !shape.is_unknown && !shape.is_by_reference;
	if (shape.is_by_reference)
		words[0] =
			expr_at_entry(arena, expr_leaf(arena, EXPR_REGISTER, A64_RESULT_ADDRESS));
	if (!shape.is_unknown && !floats && shape.size)
		call->layout->result =
			location_of_words(arena, shape.size, shape.is_by_reference, words);
	return NULL;
}

struct error *a64_lay_out_call(struct arena *arena, const struct type *function,
			       struct call_layout *layout)
{
	struct call call = {.arena = arena, .layout = layout};
	const member_vector *parameters;

	TRY(type_members(function, &parameters));
	TRY(place_result(&call, function->target));
	for (size_t i = 0; i < parameters->count; i++)
		TRY(place_parameter(&call, parameters->items[i].type, &layout->parameters[i]));
	return NULL;
}
