/*
 * DWARF's stack machine, run on trees instead of numbers. A branch on a value that is not yet known
 * runs both sides to the end and joins the results with EXPR_SELECT. Whatever is not understood
 * makes the piece that it is in unavailable.
 *
 * A value of a base type is kept extended to 64 bits as its type says. Untyped values are signed
 * in division and comparison, and unsigned in DW_OP_mod, but for clang, which means C's signed
 * remainder by it.
 */
#include "dwarf/expression.h"

#include "arch/registers.h"
#include "dwarf/frames.h"
#include "dwarf/operation.h"
#include "dwarf/reference.h"
#include "elf/thread_storage.h"

enum {
	MAX_STACK = 32,
	MAX_STEPS = 1024, /* over all branches; it also ends loops */
	MAX_NESTING = 8,
	MAX_CONSTANT_BYTES = 4096,
};

struct stack_value {
	const struct expr *expr;
	uint32_t bits; /* the width of its base type; 0 if it is untyped */
	bool is_signed;
};

struct stack_machine {
	const struct eval_callbacks *callbacks;
	const struct eval_context *context;
	struct dwarf_unit *unit;
	struct arena *arena;
	struct bytes code;
	struct byte_cursor cursor;
	unsigned int *steps;
	struct stack_value stack[MAX_STACK];
	size_t height;
	bool has_failed;
};

static const struct location nowhere = {.kind = LOCATION_NONE};

static void push_typed(struct stack_machine *machine, const struct expr *expr,
		       struct stack_value type)
{
	if (!expr || expr->kind == EXPR_UNAVAILABLE || machine->height == MAX_STACK) {
		machine->has_failed = true;
		return;
	}
	type.expr =
		type.bits ? expr_bits(machine->arena, expr, 0, type.bits, type.is_signed) : expr;
	machine->stack[machine->height++] = type;
}

static void push(struct stack_machine *machine, const struct expr *expr)
{
	push_typed(machine, expr, (struct stack_value){0});
}

static struct stack_value peek(struct stack_machine *machine, uint64_t index)
{
	if (index < machine->height)
		return machine->stack[machine->height - 1 - index];
	machine->has_failed = true;
	return (struct stack_value){.expr = expr_unavailable()};
}

static struct stack_value pop(struct stack_machine *machine)
{
	struct stack_value top = peek(machine, 0);

	machine->height -= machine->height > 0;
	return top;
}

static void push_value(struct stack_machine *machine, struct stack_value value)
{
	push(machine, value.expr);
	if (!machine->has_failed)
		machine->stack[machine->height - 1] = value;
}

static const struct expr *constant(const struct stack_machine *machine, uint64_t number)
{
	return expr_constant(machine->arena, number);
}

/* In split DWARF, gcc gives the address of a variable's first value in place of its offset. */
static const struct expr *thread_local_at(const struct stack_machine *machine,
					  const struct expr *place)
{
	const struct dwarf_unit *unit = machine->unit;

	if (!place || place->kind != EXPR_CONSTANT)
		return expr_unavailable();

	uint64_t offset = place->number;

	if (unit->file->role == FILE_SPLIT && !unit->is_from_clang)
		binary_thread_offset(unit->file->info->binary, place->number, &offset);
	return expr_leaf(machine->arena, EXPR_THREAD_LOCAL, offset);
}

static const struct expr *register_value(const struct stack_machine *machine, uint64_t number)
{
	if (!machine->context->copy || !register_name(number))
		return expr_unavailable();
	return expr_leaf(machine->arena, EXPR_REGISTER, number);
}

/* What the linker discarded, and what a module takes from elsewhere, lies in no section. */
static const struct expr *image_address(const struct stack_machine *machine, uint64_t address)
{
	const struct binary *binary = machine->context->info->binary;

	if (!binary_section_at(binary, address) && !binary_section_at(binary, address - 1))
		return expr_unavailable();
	return expr_address(machine->arena, 0, NULL, address);
}

/* Only integers of up to 64 bits can be computed with. */
static struct stack_value base_type(struct stack_machine *machine, uint64_t offset)
{
	struct die die;

	if (!offset)
		return (struct stack_value){0};
	if (!unit_die(machine->unit, offset, &die)) {
		machine->has_failed = true;
		return (struct stack_value){0};
	}
	uint64_t encoding = die_number(&die, DW_AT_encoding, 0);
	uint64_t bits = die_number(&die, DW_AT_bit_size, 8 * die_number(&die, DW_AT_byte_size, 0));
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;

	/* clang names its types after a width that need not be whole bytes. */
	const char *name = die_string(&die, DW_AT_name);

	if (name && starts_with(name, "DW_ATE_"))
		bits = strtoul(strrchr(name, '_') + 1, NULL, 10);
	if (!bits || bits > 64 ||
	    (!is_signed && encoding != DW_ATE_unsigned && encoding != DW_ATE_unsigned_char &&
	     encoding != DW_ATE_boolean && encoding != DW_ATE_address && encoding != DW_ATE_UTF)) {
		machine->has_failed = true;
		return (struct stack_value){0};
	}
	return (struct stack_value){.bits = (uint32_t)bits, .is_signed = is_signed};
}

static const struct expr *load(struct stack_machine *machine, uint64_t size)
{
	const struct expr *address = pop(machine).expr;

	if (size != 1 && size != 2 && size != 4 && size != 8)
		return expr_unavailable();
	return expr_load(machine->arena, address, (uint32_t)size, SPACE_BY_ADDRESS);
}

static void run_binary(struct stack_machine *machine, enum expr_kind kind, uint8_t code)
{
	struct stack_value right = pop(machine), left = pop(machine);
	bool is_signed =
		left.bits ? left.is_signed : code != DW_OP_mod || machine->unit->is_from_clang;
	const struct expr *first = left.expr;

	if (kind == EXPR_SHIFT_RIGHT) {
		is_signed = code == DW_OP_shra;
		if (left.bits)
			first = expr_bits(machine->arena, first, 0, left.bits, is_signed);
	}
	push_typed(machine, expr_binary(machine->arena, kind, is_signed, first, right.expr), left);
}

static void run_comparison(struct stack_machine *machine, enum expr_kind kind, bool is_reversed)
{
	struct stack_value right = pop(machine), left = pop(machine);

	push(machine, expr_binary(machine->arena, kind, !left.bits || left.is_signed,
				  is_reversed ? right.expr : left.expr,
				  is_reversed ? left.expr : right.expr));
}

static void run_unary(struct stack_machine *machine, const struct dwarf_operation *operation)
{
	struct arena *arena = machine->arena;
	struct stack_value value = pop(machine);
	const struct expr *zero = constant(machine, 0), *result = value.expr;
	const struct expr *negated = expr_binary(arena, EXPR_SUBTRACT, false, zero, value.expr);

	if (operation->code == DW_OP_plus_uconst)
		result = expr_offset(arena, value.expr, operation->first);
	else if (operation->code == DW_OP_not)
		result = expr_binary(arena, EXPR_XOR, false, value.expr,
				     constant(machine, UINT64_MAX));
	else if (operation->code == DW_OP_neg)
		result = negated;
	else if (!value.bits || value.is_signed)
		result = expr_select(arena, expr_binary(arena, EXPR_LESS, true, value.expr, zero),
				     negated, value.expr);
	push_typed(machine, result, value);
}

static bool run_arithmetic(struct stack_machine *machine, const struct dwarf_operation *operation)
{
	static const struct {
		uint8_t code;
		enum expr_kind kind;
	} binary[] = {
		{DW_OP_plus, EXPR_ADD},
		{DW_OP_minus, EXPR_SUBTRACT},
		{DW_OP_mul, EXPR_MULTIPLY},
		{DW_OP_div, EXPR_DIVIDE},
		{DW_OP_mod, EXPR_REMAINDER},
		{DW_OP_and, EXPR_AND},
		{DW_OP_or, EXPR_OR},
		{DW_OP_xor, EXPR_XOR},
		{DW_OP_shl, EXPR_SHIFT_LEFT},
		{DW_OP_shr, EXPR_SHIFT_RIGHT},
		{DW_OP_shra, EXPR_SHIFT_RIGHT},
	};
	uint8_t code = operation->code;

	for (size_t i = 0; i < ARRAY_SIZE(binary); i++) {
		if (binary[i].code == code) {
			run_binary(machine, binary[i].kind, code);
			return true;
		}
	}
	if (code == DW_OP_eq || code == DW_OP_ne)
		run_comparison(machine, code == DW_OP_eq ? EXPR_EQUAL : EXPR_NOT_EQUAL, false);
	else if (code == DW_OP_lt || code == DW_OP_gt)
		run_comparison(machine, EXPR_LESS, code == DW_OP_gt);
	else if (code == DW_OP_le || code == DW_OP_ge)
		run_comparison(machine, EXPR_LESS_EQUAL, code == DW_OP_ge);
	else if (code == DW_OP_plus_uconst || code == DW_OP_not || code == DW_OP_neg ||
		 code == DW_OP_abs)
		run_unary(machine, operation);
	else
		return false;
	return true;
}

/* Moves the top value below the `count` values under it. */
static void sink(struct stack_machine *machine, size_t count)
{
	struct stack_value top = peek(machine, 0);

	peek(machine, count);
	if (machine->has_failed)
		return;
	struct stack_value *bottom = &machine->stack[machine->height - 1 - count];

	memmove(bottom + 1, bottom, count * sizeof(*bottom));
	*bottom = top;
}

static const struct expr *entry_value(const struct stack_machine *machine, struct bytes expression)
{
	struct eval_context context = *machine->context;

	if (!context.copy)
		return NULL;
	context.copy = body_root(context.copy->body);
	context.address = context.copy->instance.entry;
	context.depth++;
	struct location location =
		evaluate_expression(machine->callbacks, &context, machine->unit, expression);

	if (!location.expr || expr_contains(location.expr, EXPR_AT_ENTRY))
		return NULL;
	return context.address == machine->context->address
		       ? location.expr
		       : expr_at_entry(machine->arena, location.expr);
}

static const struct expr *typed_constant(const struct stack_machine *machine, struct bytes bytes)
{
	struct byte_cursor cursor = cursor_at(bytes, 0);

	return bytes.size <= 8 ? constant(machine, cursor_unsigned(&cursor, bytes.size)) : NULL;
}

/* Runs an operation that only changes the stack. */
static void run_operation(struct stack_machine *machine, const struct dwarf_operation *operation)
{
	const struct eval_context *context = machine->context;
	struct arena *arena = machine->arena;
	uint64_t first = operation->first, second = operation->second;

	switch (operation->code) {
	case DW_OP_constu:
		return push(machine, constant(machine, first));
	case DW_OP_addr:
		return push(machine, image_address(machine, first));
	case DW_OP_addrx:
		return push(machine, image_address(machine, unit_address(machine->unit, first)));
	case DW_OP_bregx:
		return push(machine, expr_offset(arena, register_value(machine, first), second));
	case DW_OP_fbreg:
		return push(machine,
			    expr_offset(arena, machine->callbacks->frame_base(context), first));
	case DW_OP_call_frame_cfa:
		return push(machine, context->copy
					     ? frame_address_at(context->info, context->address)
					     : NULL);
	case DW_OP_constx:
		return push(machine, constant(machine, unit_address(machine->unit, first)));
	case DW_OP_form_tls_address:
		return push(machine, thread_local_at(machine, pop(machine).expr));
	case DW_OP_entry_value:
		return push(machine, entry_value(machine, operation->block));
	case DW_OP_deref_size:
		return push(machine, load(machine, first));
	case DW_OP_deref_type:
		return push_typed(machine, load(machine, first), base_type(machine, second));
	case DW_OP_regval_type:
		return push_typed(machine, register_value(machine, first),
				  base_type(machine, second));
	case DW_OP_const_type:
		return push_typed(machine, typed_constant(machine, operation->block),
				  base_type(machine, first));
	case DW_OP_convert:
	case DW_OP_reinterpret:
		return push_typed(machine, pop(machine).expr, base_type(machine, first));
	case DW_OP_pick:
		return push_value(machine, peek(machine, first));
	case DW_OP_drop:
		return (void)pop(machine);
	case DW_OP_swap:
		return sink(machine, 1);
	case DW_OP_rot:
		return sink(machine, 2);
	case DW_OP_nop:
		return;
	default:
		if (!run_arithmetic(machine, operation))
			machine->has_failed = true;
	}
}

struct location location_of_bytes(struct arena *arena, struct bytes bytes)
{
	struct byte_cursor cursor = cursor_at(bytes, 0);
	struct location whole = {.kind = LOCATION_PIECES};

	for (uint64_t at = 0; at < SMALLER(bytes.size, MAX_CONSTANT_BYTES); at += WORD_SIZE) {
		size_t size = SMALLER(bytes.size - at, WORD_SIZE);
		struct location word = {
			.kind = LOCATION_VALUE,
			.expr = expr_constant(arena, cursor_unsigned(&cursor, size))};

		if (bytes.size <= WORD_SIZE)
			return word;
		vector_push(arena, &whole.pieces, (struct piece){8 * at, 8 * size, word});
	}
	return whole.pieces.count ? whole : nowhere;
}

static struct location location_of(enum location_kind kind, const struct expr *expr)
{
	if (expr->kind == EXPR_UNAVAILABLE || !expr_within_limits(expr))
		return nowhere;
	return (struct location){.kind = kind, .expr = expr};
}

static struct location implicit_pointer(const struct stack_machine *machine,
					const struct dwarf_operation *operation)
{
	const struct unit_header *header = &machine->unit->header;
	bool is_local = operation->first >= header->offset && operation->first < header->end;
	struct eval_context context = *machine->context;
	struct die die;

	/* In a .dwo, gcc leaves the offset to a relocation that is never made. */
	if (!operation->first)
		return nowhere;
	if (is_local ? !unit_die(machine->unit, operation->first - header->offset, &die)
		     : !file_die(machine->unit->file, operation->first, &die))
		return nowhere;
	context.depth++;
	struct location target = machine->callbacks->pointee(&context, &die);

	if (target.kind == LOCATION_NONE)
		return nowhere;
	return (struct location){.kind = LOCATION_POINTS_TO,
				 .target = arena_copy(machine->arena, &target, sizeof(target)),
				 .offset = operation->second};
}

/*
 * Runs an operation that gives the location itself, and so must be the expression's last. False for
 * any other operation.
 */
static bool run_last(struct stack_machine *machine, const struct dwarf_operation *operation,
		     struct location *result)
{
	if (operation->code == DW_OP_regx)
		*result = location_of(LOCATION_VALUE, register_value(machine, operation->first));
	else if (operation->code == DW_OP_stack_value)
		*result = location_of(LOCATION_VALUE, pop(machine).expr);
	else if (operation->code == DW_OP_implicit_value)
		*result = location_of_bytes(machine->arena, operation->block);
	else if (operation->code == DW_OP_implicit_pointer)
		*result = implicit_pointer(machine, operation);
	else
		return false;
	if (cursor_left(&machine->cursor))
		*result = nowhere;
	return true;
}

static void jump(struct stack_machine *machine, uint64_t distance)
{
	uint64_t offset = (uint64_t)(machine->cursor.at - machine->code.data);

	machine->cursor = cursor_at(machine->code, offset + distance);
	machine->has_failed |= machine->cursor.failed;
}

static struct location run(struct stack_machine *machine);

static struct location run_both_branches(struct stack_machine *machine,
					 const struct expr *condition, uint64_t distance)
{
	struct stack_machine other = *machine;

	jump(&other, distance);
	struct location taken = run(&other), not_taken = run(machine);

	if (taken.kind != not_taken.kind || !taken.expr)
		return nowhere;
	return location_of(taken.kind,
			   expr_select(machine->arena, condition, taken.expr, not_taken.expr));
}

static struct location run(struct stack_machine *machine)
{
	struct dwarf_operation operation;
	struct location result;

	while (cursor_left(&machine->cursor) && !machine->has_failed) {
		if (++*machine->steps > MAX_STEPS ||
		    !operation_read(&machine->cursor, &machine->unit->header.encoding, &operation))
			return nowhere;
		if (run_last(machine, &operation, &result))
			return result;
		if (operation.code == DW_OP_skip) {
			jump(machine, operation.first);
		} else if (operation.code == DW_OP_bra) {
			const struct expr *condition = pop(machine).expr;

			if (condition->kind != EXPR_CONSTANT)
				return run_both_branches(machine, condition, operation.first);
			jump(machine, condition->number ? operation.first : 0);
		} else {
			run_operation(machine, &operation);
		}
	}
	return machine->has_failed ? nowhere : location_of(LOCATION_MEMORY, pop(machine).expr);
}

static bool is_frame_register(const struct eval_context *context, uint64_t number)
{
	struct stack_slot frame;

	return number == arch->registers->stack_pointer ||
	       (number == arch->registers->frame_pointer &&
		slot_of(frame_address_at(context->info, context->address), &frame) &&
		frame.base == number);
}

/*
 * Where a value is computed from a register that has been spilled, LLVM before version 15 leaves
 * out the load from the slot. So any computing with a slot's address is suspect.
 */
static bool computes_with_slot(const struct eval_context *context, const struct dwarf_unit *unit,
			       struct bytes code)
{
	struct byte_cursor cursor = cursor_at(code, 0);
	struct dwarf_operation last = {0}, operation;

	for (; cursor_left(&cursor) && operation_read(&cursor, &unit->header.encoding, &operation);
	     last = operation) {
		if (last.code == DW_OP_bregx && operation.code != DW_OP_deref_size &&
		    operation.code != DW_OP_stack_value && is_frame_register(context, last.first))
			return true;
	}
	return false;
}

static struct location evaluate_piece(const struct eval_callbacks *callbacks,
				      const struct eval_context *context, struct dwarf_unit *unit,
				      struct bytes code)
{
	unsigned int steps = 0;
	struct stack_machine machine = {.callbacks = callbacks,
					.context = context,
					.unit = unit,
					.arena = &context->info->arena,
					.code = code,
					.cursor = cursor_at(code, 0),
					.steps = &steps};
	const struct location location = run(&machine);

	return location.kind == LOCATION_VALUE && unit->predates_llvm_15 &&
			       computes_with_slot(context, unit, code)
		       ? nowhere
		       : location;
}

/* Adds the `bits` bits that start `skipped` bits into `part`. */
static void add_piece(struct arena *arena, struct location *whole, uint64_t first_bit,
		      uint64_t bits, uint64_t skipped, struct location part)
{
	if (part.kind == LOCATION_PIECES && !skipped) {
		vector_for_each(inner, &part.pieces)
			if (inner->first_bit < bits)
				add_piece(arena, whole, first_bit + inner->first_bit,
					  SMALLER(inner->bits, bits - inner->first_bit), 0,
					  inner->location);
		return;
	}
	if (part.kind == LOCATION_VALUE && skipped < 64) {
		bits = SMALLER(bits, 64 - skipped);
		if (skipped)
			part.expr = expr_bits(arena, part.expr, (uint32_t)skipped, (uint32_t)bits,
					      false);
	} else if (part.kind == LOCATION_MEMORY && skipped % 8 == 0) {
		part.expr = expr_offset(arena, part.expr, skipped / 8);
	} else if (part.kind != LOCATION_POINTS_TO || skipped) {
		return;
	}
	if (bits)
		vector_push(arena, &whole->pieces, (struct piece){first_bit, bits, part});
}

struct location evaluate_expression(const struct eval_callbacks *callbacks,
				    const struct eval_context *context, struct dwarf_unit *unit,
				    struct bytes expression)
{
	struct byte_cursor cursor = cursor_at(expression, 0);
	struct location whole = {.kind = LOCATION_PIECES};
	const uint8_t *start = cursor.at;
	uint64_t first_bit = 0;

	if (context->depth > MAX_NESTING || !expression.size)
		return nowhere;
	while (cursor_left(&cursor)) {
		struct bytes code = {start, (size_t)(cursor.at - start)};
		struct dwarf_operation operation;

		if (!operation_read(&cursor, &unit->header.encoding, &operation))
			return nowhere;
		if (operation.code != DW_OP_bit_piece)
			continue;
		add_piece(&context->info->arena, &whole, first_bit, operation.first,
			  operation.second, evaluate_piece(callbacks, context, unit, code));
		first_bit += operation.first;
		start = cursor.at;
	}
	if (start == expression.data)
		return evaluate_piece(callbacks, context, unit, expression);
	return whole.pieces.count && start == cursor.end ? whole : nowhere;
}
