/*
 * The System V calling convention for x86-64. A value of up to 16 bytes is cut into words, and each
 * word gets a class from the members that lie in it. If registers of those classes are left for all
 * its words it goes there; anything else goes whole on the stack. Every parameter moves those after
 * it, so once a type leaves doubt, or compilers disagree about it, the rest get no location.
 */
#include "arch/placement.h"
#include "arch/registers.h"
#include "arch/x86_64/x86_64.h"

enum {
	VECTOR_ARGUMENT_REGISTERS = 8,
};

enum word_class {
	CLASS_NONE,
	CLASS_VECTOR_UPPER, /* the second half of the register before it */
	CLASS_VECTOR,
	CLASS_INTEGER,
};

struct classification {
	uint64_t size, alignment;
	enum word_class classes[MAX_REGISTER_WORDS];
	size_t scalars, long_doubles, visits;
	bool is_unknown, is_misaligned, is_by_reference;
	bool has_stray_padding; /* which an alignment that the debug info omits would explain */
};

struct call {
	struct arena *arena;
	struct call_layout *layout;
	uint32_t registers, vector_registers;
	uint64_t stack_bytes;
	bool are_registers_lost, is_stack_lost;
};

/* The class of a word that two members share. */
static enum word_class merge_classes(enum word_class a, enum word_class b)
{
	if (a == CLASS_INTEGER || b == CLASS_INTEGER)
		return CLASS_INTEGER;
	if (a == CLASS_VECTOR || b == CLASS_VECTOR)
		return CLASS_VECTOR;
	return a == CLASS_NONE ? b : a;
}

static void mark(struct classification *shape, uint64_t first_bit, uint64_t bits,
		 enum word_class class)
{
	for (uint64_t word = first_bit / WORD_BITS;
	     word < MAX_REGISTER_WORDS && word * WORD_BITS < first_bit + bits; word++)
		shape->classes[word] = merge_classes(shape->classes[word], class);
}

static uint64_t add_scalar(struct classification *shape, const struct type *type,
			   uint64_t first_bit)
{
	const char *name = type->name ? type->name : "";
	uint64_t size = type->size;

	if (!size || size > MAX_REGISTER_BYTES || (size & (size - 1)) || strstr(name, "complex")) {
		shape->is_unknown = true;
		return 1;
	}
	shape->scalars++;
	shape->is_misaligned |= first_bit % (size * 8) != 0;
	if (type->kind != TYPE_FLOAT) {
		mark(shape, first_bit, size * 8, CLASS_INTEGER);
	} else if (size <= WORD_SIZE) {
		mark(shape, first_bit, size * 8, CLASS_VECTOR);
	} else if (strstr(name, "128")) {
		mark(shape, first_bit, WORD_BITS, CLASS_VECTOR);
		mark(shape, first_bit + WORD_BITS, WORD_BITS, CLASS_VECTOR_UPPER);
	} else {
		shape->long_doubles++;
	}
	return size;
}

static struct error *add_type(struct classification *shape, const struct type *type,
			      uint64_t first_bit, int depth, uint64_t *alignment);

static struct error *add_array(struct classification *shape, const struct type *array,
			       uint64_t first_bit, int depth, uint64_t *alignment)
{
	uint64_t step = type_size(array->target) * 8;

	/* GCC and Clang pass a small struct with a flexible array differently. */
	shape->is_unknown |= !array->count && shape->size && shape->size <= MAX_REGISTER_BYTES;
	for (uint64_t i = 0; i < SMALLER(LARGER(array->count, 1), MAX_REGISTER_BYTES); i++)
		if (i == 0 || first_bit + i * step < MAX_REGISTER_BYTES * 8)
			TRY(add_type(shape, array->target, first_bit + i * step, depth + 1,
				     alignment));
	return NULL;
}

static struct error *add_members(struct classification *shape, const struct type *type,
				 uint64_t first_bit, int depth, uint64_t *alignment)
{
	const member_vector *members;
	uint64_t end = 0;

	shape->is_by_reference |= type->is_passed_by_reference;
	shape->is_unknown |= type->is_declaration;
	TRY(type_members(type, &members));
	vector_for_each(member, members) {
		uint64_t own = LARGER(type_size(member->type), 1);
		uint64_t bits = member->bits ? member->bits : type_size(member->type) * 8;

		if (member->bits) {
			shape->scalars++;
			mark(shape, first_bit + member->first_bit, bits, CLASS_INTEGER);
		} else {
			TRY(add_type(shape, member->type, first_bit + member->first_bit, depth + 1,
				     &own));
		}
		own = LARGER(own, member->alignment);
		shape->has_stray_padding |= member->first_bit / 8 > ROUND_UP(end, own);
		end = LARGER(end, (member->first_bit + bits + 7) / 8);
		*alignment = LARGER(*alignment, own);
	}
	shape->has_stray_padding |= type->size > ROUND_UP(end, LARGER(*alignment, type->alignment));
	return NULL;
}

/* Adds a part of the value to its classification, and gives the alignment of that part. */
static struct error *add_type(struct classification *shape, const struct type *type,
			      uint64_t first_bit, int depth, uint64_t *alignment)
{
	*alignment = 1;
	type = type_strip(type);
	if (depth >= TYPE_MAX_DEPTH || ++shape->visits > MAX_VISITS)
		type = &type_unknown;
	switch (type->kind) {
	case TYPE_INTEGER:
	case TYPE_BOOL:
	case TYPE_ENUM:
	case TYPE_POINTER:
	case TYPE_FLOAT:
		*alignment = add_scalar(shape, type, first_bit);
		break;
	case TYPE_ARRAY:
		TRY(add_array(shape, type, first_bit, depth, alignment));
		break;
	case TYPE_STRUCT:
	case TYPE_UNION:
		TRY(add_members(shape, type, first_bit, depth, alignment));
		*alignment = LARGER(*alignment, type->alignment);
		break;
	case TYPE_VOID:
	case TYPE_FUNCTION:
	case TYPE_TYPEDEF:
	case TYPE_CONST:
	case TYPE_UNKNOWN:
		shape->is_unknown = true;
	}
	return NULL;
}

/* C gives a struct with no members no bytes, and C++ one. Neither is passed. */
static bool is_empty(const struct classification *shape)
{
	return !shape->size || (!shape->scalars && shape->size == 1);
}

static bool is_in_memory(const struct classification *shape)
{
	return shape->size > MAX_REGISTER_BYTES || shape->is_misaligned || shape->long_doubles;
}

static uint64_t word_count(const struct classification *shape)
{
	return ROUND_UP(shape->size, WORD_SIZE) / WORD_SIZE;
}

static struct error *classify(const struct type *type, struct classification *shape)
{
	*shape = (struct classification){.size = type_size(type)};
	TRY(add_type(shape, type, 0, 0, &shape->alignment));
	if (shape->classes[1] == CLASS_VECTOR_UPPER && shape->classes[0] != CLASS_VECTOR)
		shape->classes[1] = CLASS_VECTOR;
	/* C passes no arrays, so this is a vector, whose place depends on compiler options. */
	shape->is_unknown |= type_strip(type)->kind == TYPE_ARRAY || shape->size > MAX_STACK_BYTES;
	shape->is_unknown |=
		shape->long_doubles && shape->scalars > 1 && shape->size <= MAX_REGISTER_BYTES;
	/* A word with no member may hold a bitfield with no name, which only GCC passes. */
	if (!is_empty(shape) && !is_in_memory(shape) && shape->has_stray_padding)
		for (uint64_t word = 0; word < word_count(shape); word++)
			shape->is_unknown |= shape->classes[word] == CLASS_NONE;
	if (shape->is_by_reference)
		*shape = (struct classification){.size = WORD_SIZE,
						 .alignment = WORD_SIZE,
						 .classes = {CLASS_INTEGER},
						 .scalars = 1,
						 .is_by_reference = true};
	return NULL;
}

static uint32_t count_class(const struct classification *shape, enum word_class class)
{
	return (shape->classes[0] == class) + (shape->classes[1] == class);
}

static struct location place_in_registers(struct call *call, const struct classification *shape)
{
	const struct expr *words[MAX_REGISTER_WORDS] = {0};

	for (uint64_t i = 0; i < word_count(shape); i++)
		if (shape->classes[i] == CLASS_INTEGER)
			words[i] = layout_use_word(call->arena, call->layout, call->registers++);
		else
			call->layout->is_sequential = false;
	call->vector_registers += count_class(shape, CLASS_VECTOR);
	return location_of_words(call->arena, shape->size, shape->is_by_reference, words);
}

static struct location place_on_stack(struct call *call, const struct classification *shape)
{
	const struct expr *words[MAX_REGISTER_WORDS] = {0};
	uint64_t offset = ROUND_UP(call->stack_bytes, shape->alignment);

	/* A packed struct is not aligned as its members are; a padded one may be aligned more. */
	if (shape->is_misaligned && offset != call->stack_bytes)
		call->is_stack_lost = true;
	if (shape->has_stray_padding && offset % (shape->size & -shape->size))
		call->is_stack_lost = true;
	call->stack_bytes = offset + word_count(shape) * WORD_SIZE;
	call->is_stack_lost |= call->stack_bytes > MAX_STACK_BYTES;
	if (call->is_stack_lost || shape->size > MAX_REGISTER_BYTES)
		call->layout->is_sequential = false;
	if (call->is_stack_lost)
		return (struct location){.kind = LOCATION_NONE};
	if (shape->size > MAX_REGISTER_BYTES) {
		const struct expr *top = expr_leaf(call->arena, EXPR_REGISTER, X86_SP);

		return (struct location){
			.kind = LOCATION_MEMORY,
			.expr = expr_offset(call->arena, top, WORD_SIZE + offset),
		};
	}
	for (uint64_t i = 0; i < word_count(shape); i++)
		words[i] = layout_use_word(call->arena, call->layout,
					   X86_ARGUMENT_REGISTERS + offset / WORD_SIZE + i);
	return location_of_words(call->arena, shape->size, shape->is_by_reference, words);
}

static struct error *place_parameter(struct call *call, const struct type *type,
				     struct location *location)
{
	struct classification shape;

	TRY(classify(type, &shape));
	/*
	 * Before version 18, Clang splits an __int128 over the last register and the stack, and
	 * aligns it less.
	 */
	if (type_strip(type)->kind == TYPE_INTEGER && shape.size > WORD_SIZE) {
		shape.is_unknown |= call->registers == X86_ARGUMENT_REGISTERS - 1;
		call->is_stack_lost |= call->registers == X86_ARGUMENT_REGISTERS &&
				       call->stack_bytes % shape.alignment;
	}
	call->are_registers_lost |= shape.is_unknown;
	if (call->are_registers_lost || is_empty(&shape))
		call->layout->is_sequential = false;
	else if (is_in_memory(&shape) ||
		 call->registers + count_class(&shape, CLASS_INTEGER) > X86_ARGUMENT_REGISTERS ||
		 call->vector_registers + count_class(&shape, CLASS_VECTOR) >
			 VECTOR_ARGUMENT_REGISTERS)
		*location = place_on_stack(call, &shape);
	else
		*location = place_in_registers(call, &shape);
	return NULL;
}

/* The caller makes room for a result in memory, and passes its address before the parameters. */
static struct error *place_result(struct call *call, const struct type *type)
{
	const struct expr *words[MAX_REGISTER_WORDS] = {0};
	const struct expr *next = expr_leaf(call->arena, EXPR_RETURN_VALUE, 0);
	struct classification shape;

	if (type_strip(type)->kind == TYPE_VOID)
		return NULL;
	TRY(classify(type, &shape));
	call->are_registers_lost = shape.is_unknown;
	call->layout->is_sequential &= !shape.is_unknown;
	bool is_on_x87_stack =
		shape.long_doubles && shape.size == MAX_REGISTER_BYTES && !shape.is_misaligned;

	if (shape.is_unknown || is_empty(&shape) || is_on_x87_stack)
		return NULL;
	if (shape.is_by_reference || is_in_memory(&shape)) {
		call->layout->result = (struct location){.kind = LOCATION_MEMORY, .expr = next};
		call->layout->words = call->registers = 1;
		call->layout->is_sequential = false;
		return NULL;
	}
	for (uint64_t i = 0; i < word_count(&shape); i++) {
		if (shape.classes[i] != CLASS_INTEGER)
			continue;
		words[i] = next;
		next = expr_leaf(call->arena, EXPR_REGISTER, X86_DX);
	}
	call->layout->result = location_of_words(call->arena, shape.size, false, words);
	return NULL;
}

struct error *x86_lay_out_call(struct arena *arena, const struct type *function,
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
