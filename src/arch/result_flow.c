/*
 * The code is run with the numbers that are known. A branch that they do not decide is taken both
 * ways, so every real path is among those that are followed.
 */
#include "arch/result_flow.h"

#include "arch/registers.h"
#include "base/errno_name.h"
#include "base/table.h"

enum {
	CELLS = 6,
	MOST_VISITS = 12, /* of one instruction, each with other knowledge */
	MOST_STEPS = 30000,
	NULL_PAGE = 4096,
};

enum provenance {
	FROM_ANYWHERE,
	FROM_HANDING,  /* unknown, from a call or a sum that had the given result as an input */
	FROM_FETCHING, /* unknown: negated, or written by a callee */
	FROM_CONSTANT,
	FROM_GIVEN,
	FROM_LATER,
	FROM_STACK, /* `bits` is the distance from the first stack pointer */
	FROM_FRAME, /* the same for the frame pointer */
};

/* These four have no padding, so that states compare as bytes. */
struct number {
	uint64_t bits;
	uint32_t provenance, size; /* only the low `size` bytes are known */
};

struct memory_cell {
	struct number address, number;
};

struct flags {
	uint8_t are_known, is_zero, is_negative, has_carry, has_overflow;
};

struct state {
	uint64_t address;
	struct number registers[MACHINE_REGISTERS];
	struct memory_cell cells[CELLS];
	struct flags flags[2]; /* by a step's `spares_flags` */
	uint8_t has_stored, is_past_later, unused[4];
};

struct exploration {
	const machine_code *steps;
	int64_t given;
	int32_t wanted;
	uint64_t later; /* where the later call returns to, or 0 */
	bool seeks_fetched, returns_fetched;
	struct arena arena;
	VECTOR(struct state) pending;
	struct table seen;
	uint8_t *visits;
	unsigned flow;
};

static bool is_known(struct number number)
{
	return number.provenance == FROM_CONSTANT || number.provenance == FROM_GIVEN ||
	       number.provenance == FROM_LATER;
}

static bool is_on_stack(struct number number)
{
	return number.provenance == FROM_STACK || number.provenance == FROM_FRAME;
}

static bool carries_result(struct number number)
{
	return number.provenance == FROM_GIVEN || number.provenance == FROM_HANDING;
}

static uint64_t low_bytes(uint64_t bits, unsigned size)
{
	return size >= sizeof(bits) ? bits : bits & ((UINT64_C(1) << 8 * size) - 1);
}

static int64_t with_sign(uint64_t bits, unsigned size)
{
	const unsigned spare = size && size < sizeof(bits) ? 64 - 8 * size : 0;

	return (int64_t)(bits << spare) >> spare;
}

static struct number unknown_from(struct number a, struct number b)
{
	return (struct number){.provenance = carries_result(a) || carries_result(b)
						     ? FROM_HANDING
						     : FROM_ANYWHERE};
}

static struct number narrowed(struct number number, unsigned size)
{
	if (number.provenance == FROM_FETCHING)
		return number;
	if (size > number.size || (!is_known(number) && size < WORD_SIZE))
		return unknown_from(number, number);
	return (struct number){low_bytes(number.bits, size), number.provenance, size};
}

static struct number address_in(const struct state *state, const struct machine_operand *operand)
{
	struct number address = state->registers[operand->base];

	if (operand->kind != MACHINE_MEMORY || !address.size)
		return (struct number){0};
	address.bits += (uint64_t)operand->number;
	return address;
}

static struct memory_cell *cell_at(struct state *state, struct number address)
{
	for (size_t i = 0; i < CELLS; i++) {
		if (memcmp(&state->cells[i].address, &address, sizeof(address)) == 0)
			return &state->cells[i];
	}
	return NULL;
}

static struct number load(struct state *state, const struct machine_operand *operand)
{
	if (operand->kind == MACHINE_NUMBER)
		return (struct number){(uint64_t)operand->number, FROM_CONSTANT, WORD_SIZE};
	if (operand->kind == MACHINE_REGISTER)
		return narrowed(state->registers[operand->base], operand->size);

	const struct number address = address_in(state, operand);
	const struct memory_cell *cell = is_on_stack(address) ? cell_at(state, address) : NULL;

	return cell ? narrowed(cell->number, operand->size) : (struct number){0};
}

/* A write of four bytes clears the rest of a register, and a shorter one keeps it. */
static void store_in_register(struct number *place, unsigned size, struct number number)
{
	if (is_known(number) && size < sizeof(uint32_t) && is_known(*place) && place->size > size)
		*place = (struct number){place->bits - low_bytes(place->bits, size) +
						 low_bytes(number.bits, size),
					 number.provenance, place->size};
	else if (is_known(number))
		*place = (struct number){low_bytes(number.bits, size), number.provenance,
					 size < sizeof(uint32_t) ? size : WORD_SIZE};
	else
		*place = size == WORD_SIZE || number.provenance == FROM_FETCHING
				 ? number
				 : unknown_from(number, number);
}

static void store(struct state *state, const struct machine_operand *operand, struct number number)
{
	if (operand->kind == MACHINE_REGISTER) {
		store_in_register(&state->registers[operand->base], operand->size, number);
		return;
	}

	const struct number address = address_in(state, operand);
	const bool is_kept = is_on_stack(address) && number.provenance != FROM_ANYWHERE;
	struct memory_cell *cell = is_on_stack(address) ? cell_at(state, address) : NULL;

	if (!cell && is_kept)
		cell = cell_at(state, (struct number){0});
	if (is_known(number))
		number = (struct number){low_bytes(number.bits, operand->size), number.provenance,
					 operand->size};
	if (cell)
		*cell = is_kept ? (struct memory_cell){address, number} : (struct memory_cell){0};
	else
		state->has_stored |= carries_result(number);
}

/* 1, 0, or -1 if it is not known. */
static int condition_holds(const struct state *state, const struct machine_step *step)
{
	const struct flags *flags = &state->flags[step->spares_flags];
	const unsigned condition = step->condition;
	const bool is_less = flags->is_negative != flags->has_overflow;
	const int results[] = {flags->has_overflow,
			       flags->has_carry,
			       flags->is_zero,
			       flags->has_carry || flags->is_zero,
			       flags->is_negative,
			       -1,
			       is_less,
			       is_less || flags->is_zero};

	if (!flags->are_known || results[condition / 2] < 0)
		return -1;
	return results[condition / 2] ^ (int)(condition & 1);
}

static uint64_t compute(struct flags *flags, unsigned operation, unsigned size, uint64_t a,
			uint64_t b)
{
	const uint64_t sign = UINT64_C(1) << (8 * size - 1);
	uint64_t result = operation == MACHINE_OR    ? a | b
			  : operation == MACHINE_XOR ? a ^ b
						     : a & b;

	if (operation == MACHINE_ADD) {
		result = low_bytes(a + b, size);
		flags->has_carry = result < a;
		flags->has_overflow = (~(a ^ b) & (a ^ result) & sign) != 0;
	} else if (operation == MACHINE_SUBTRACT || operation == MACHINE_COMPARE ||
		   operation == MACHINE_NEGATE) {
		result = low_bytes(a - b, size);
		flags->has_carry = a < b;
		flags->has_overflow = ((a ^ b) & (a ^ result) & sign) != 0;
	} else if (operation == MACHINE_SHIFT_RIGHT) {
		return (uint64_t)(with_sign(a, size) >> b % 64);
	}
	flags->are_known = true;
	flags->is_zero = !result;
	flags->is_negative = (result & sign) != 0;
	return result;
}

static void run_arithmetic(const struct exploration *exploration, struct state *state,
			   const struct machine_step *step)
{
	const struct number zero = {0, FROM_CONSTANT, WORD_SIZE};
	const unsigned operation = step->operation, size = step->to.size ?: WORD_SIZE;
	const bool clears = (operation == MACHINE_XOR || operation == MACHINE_SUBTRACT) &&
			    step->to.kind == MACHINE_REGISTER &&
			    step->from.kind == MACHINE_REGISTER && step->to.base == step->from.base;
	const struct number a =
		clears || operation == MACHINE_NEGATE ? zero : load(state, &step->to);
	const struct number b =
		clears ? zero : load(state, operation == MACHINE_NEGATE ? &step->to : &step->from);
	struct number result = unknown_from(a, b);
	struct flags *flags = &state->flags[step->spares_flags];

	*flags = (struct flags){0};
	if (is_known(a) && is_known(b))
		result = (struct number){compute(flags, operation, size, low_bytes(a.bits, size),
						 low_bytes(b.bits, size)),
					 LARGER(a.provenance, b.provenance), size};
	else if (is_on_stack(a) && is_known(b) &&
		 (operation == MACHINE_ADD || operation == MACHINE_SUBTRACT))
		result = (struct number){a.bits + (operation == MACHINE_ADD ? b.bits : -b.bits),
					 a.provenance, size};
	else if (operation == MACHINE_OR && is_known(b) && with_sign(b.bits, size) == -1)
		result = b;
	else if (operation == MACHINE_NEGATE && exploration->seeks_fetched)
		result = (struct number){.provenance = FROM_FETCHING};
	if (operation != MACHINE_COMPARE && operation != MACHINE_TEST)
		store(state, &step->to, result);
}

static void run_stack_operation(struct state *state, const struct machine_step *step)
{
	const struct machine_operand top = {0, MACHINE_MEMORY,
					    (uint8_t)arch->registers->stack_pointer, WORD_SIZE};
	struct number *pointer = &state->registers[arch->registers->stack_pointer];
	const bool is_push = step->operation == MACHINE_PUSH;
	const struct number moved = load(state, is_push ? &step->to : &top);

	if (pointer->size)
		pointer->bits += is_push ? -(uint64_t)WORD_SIZE : WORD_SIZE;
	store(state, is_push ? &top : &step->to, moved);
}

static void spoil(struct state *state, uint64_t registers, bool spares_flags)
{
	for (size_t i = 0; i < MACHINE_REGISTERS; i++) {
		if (registers >> i & 1)
			state->registers[i] = (struct number){0};
	}
	state->flags[spares_flags] = (struct flags){0};
}

/* `state->address` is where the call returns to. */
static void run_call(struct exploration *exploration, struct state *state)
{
	const bool is_later = exploration->later && state->address == exploration->later;
	struct number result = unknown_from(state->registers[argument_register(0)],
					    state->registers[argument_register(1)]);

	if (is_later && !state->is_past_later && carries_result(result))
		exploration->flow |= HANDS_IT_TO_LATER;
	if (is_later) {
		result = (struct number){(uint64_t)exploration->given, FROM_LATER, WORD_SIZE};
		state->is_past_later = true;
	}
	for (uint32_t i = 0; exploration->seeks_fetched && i < arch->registers->argument_count;
	     i++) {
		const struct machine_operand variable = {
			0, MACHINE_MEMORY, (uint8_t)argument_register(i), sizeof(int32_t)};

		store(state, &variable, (struct number){.provenance = FROM_FETCHING});
	}
	spoil(state, ~arch->registers->preserved, false);
	state->registers[arch->registers->result] = result;
}

static void run_return(struct exploration *exploration, const struct state *state)
{
	const struct number result =
		narrowed(state->registers[arch->registers->result], sizeof(int32_t));
	const int32_t number = (int32_t)result.bits;

	if (exploration->later && !state->is_past_later)
		return;
	exploration->flow |= result.provenance == FROM_HANDING ? RETURNS_HANDED : 0;
	exploration->returns_fetched |= result.provenance == FROM_FETCHING;
	if (!is_known(result))
		exploration->flow |= state->has_stored || carries_result(result)
					     ? RETURNS_STORED
					     : RETURNS_OTHER | RETURNS_UNRELATED;
	else if (number == exploration->wanted && result.provenance == FROM_LATER)
		exploration->flow |= RETURNS_LATER;
	else if (number == exploration->wanted)
		exploration->flow |= result.provenance == FROM_GIVEN ? RETURNS_IT : RETURNS_SAME;
	else
		exploration->flow |=
			number < 0 && number >= -MAX_ERRNO ? RETURNS_OTHER_ERROR : RETURNS_OTHER;
}

/* A jump out of the function is a tail call, or with a second operand one to a return thunk. */
static void run_jump(struct exploration *exploration, struct state state,
		     const struct machine_step *step)
{
	state.address = (uint64_t)step->to.number;
	if (step->to.kind == MACHINE_NUMBER && machine_step_at(exploration->steps, state.address)) {
		vector_push(&exploration->arena, &exploration->pending, state);
		return;
	}
	/* It may be a switch. */
	if (step->to.kind != MACHINE_NUMBER &&
	    machine_pointer_slot(exploration->steps, step) == MACHINE_NO_SLOT)
		exploration->flow |= RETURNS_UNKNOWN;
	if (step->from.kind != MACHINE_REGISTER)
		run_call(exploration, &state);
	run_return(exploration, &state);
}

/* The function would have crashed, so it has not come this way. */
static bool reads_through_error(const struct state *state, const struct machine_step *step)
{
	const struct machine_operand *memory =
		step->to.kind == MACHINE_MEMORY ? &step->to : &step->from;
	const struct number base = state->registers[memory->base];

	return memory->kind == MACHINE_MEMORY && step->operation != MACHINE_ADDRESS &&
	       step->operation != MACHINE_NOTHING && base.provenance == FROM_GIVEN &&
	       base.bits + NULL_PAGE <= NULL_PAGE;
}

static void run_conditional(struct exploration *exploration, struct state *state,
			    const struct machine_step *step)
{
	const int holds = condition_holds(state, step);
	struct state taken = *state;

	if (step->operation == MACHINE_SET_IF) {
		store(state, &step->to,
		      holds < 0 ? (struct number){0}
				: (struct number){(uint64_t)holds, FROM_CONSTANT, 1});
		return;
	}
	store(&taken, &step->to, load(state, &step->from));
	if (holds < 0)
		vector_push(&exploration->arena, &exploration->pending, taken);
	else if (holds)
		*state = taken;
}

/* False if the path ends with the step. */
static bool run_step(struct exploration *exploration, struct state *state,
		     const struct machine_step *step)
{
	struct number moved = load(state, &step->from);

	state->address += step->size;
	switch ((enum machine_operation)step->operation) {
	case MACHINE_OTHER:
		spoil(state, step->spoiled, step->spares_flags);
		if (step->to.kind == MACHINE_MEMORY)
			store(state, &step->to, (struct number){0});
		break;
	case MACHINE_NOTHING:
		break;
	case MACHINE_MOVE_SIGNED:
		moved.bits = (uint64_t)with_sign(moved.bits, step->from.size);
		store(state, &step->to, moved);
		break;
	case MACHINE_MOVE:
		store(state, &step->to, moved);
		break;
	case MACHINE_ADDRESS:
		store(state, &step->to, address_in(state, &step->from));
		break;
	case MACHINE_MOVE_IF:
	case MACHINE_SET_IF:
		run_conditional(exploration, state, step);
		break;
	case MACHINE_ADD:
	case MACHINE_SUBTRACT:
	case MACHINE_AND:
	case MACHINE_OR:
	case MACHINE_XOR:
	case MACHINE_NEGATE:
	case MACHINE_SHIFT_RIGHT:
	case MACHINE_COMPARE:
	case MACHINE_TEST:
		run_arithmetic(exploration, state, step);
		break;
	case MACHINE_PUSH:
	case MACHINE_POP:
		run_stack_operation(state, step);
		break;
	case MACHINE_CALL:
		run_call(exploration, state);
		break;
	case MACHINE_JUMP:
		run_jump(exploration, *state, step);
		return false;
	case MACHINE_JUMP_IF:
		if (condition_holds(state, step))
			run_jump(exploration, *state, step);
		return condition_holds(state, step) != 1;
	case MACHINE_RETURN:
		run_return(exploration, state);
		return false;
	case MACHINE_STOP:
		return false;
	}
	return true;
}

static bool is_new(struct exploration *exploration, const struct state *state,
		   const struct machine_step *step)
{
	uint8_t *visits = &exploration->visits[step - exploration->steps->items];

	if (*visits == MOST_VISITS || table_get(&exploration->seen, state, sizeof(*state)))
		return false;
	*table_slot(&exploration->arena, &exploration->seen, state, sizeof(*state)) = exploration;
	++*visits;
	return true;
}

static void explore(struct exploration *exploration, uint64_t address, struct number result)
{
	const machine_code *steps = exploration->steps;
	struct state state = {.address = address};
	size_t count = 0;

	state.registers[arch->registers->result] = result;
	state.registers[arch->registers->stack_pointer] = (struct number){0, FROM_STACK, WORD_SIZE};
	state.registers[arch->registers->frame_pointer] = (struct number){0, FROM_FRAME, WORD_SIZE};
	exploration->visits = arena_alloc(&exploration->arena, steps->count + 1, 1);
	vector_push(&exploration->arena, &exploration->pending, state);
	/* Breadth first, so that a loop cannot use up the visits of what lies after it. */
	for (size_t next = 0; next < exploration->pending.count && count < MOST_STEPS; next++) {
		state = exploration->pending.items[next];
		state.flags[true] = (struct flags){0};

		const struct machine_step *step = machine_step_at(steps, state.address);

		if (!step || !is_new(exploration, &state, step))
			continue;
		for (; step < steps->items + steps->count && step->address == state.address;
		     step++) {
			count++;
			if (reads_through_error(&state, step) ||
			    !run_step(exploration, &state, step))
				break;
		}
	}
	arena_deinit(&exploration->arena);
	exploration->flow |= count >= MOST_STEPS ? RETURNS_UNKNOWN : 0;
}

unsigned result_flow_past(const machine_code *steps, uint64_t address, uint64_t later,
			  int64_t given, int64_t wanted)
{
	struct exploration exploration = {
		.steps = steps, .given = given, .wanted = (int32_t)wanted, .later = later};

	explore(&exploration, address, (struct number){(uint64_t)given, FROM_GIVEN, WORD_SIZE});
	return exploration.flow;
}

unsigned result_flow(const machine_code *steps, uint64_t address, int64_t given, int64_t wanted)
{
	return result_flow_past(steps, address, 0, given, wanted);
}

bool returns_fetched_number(const machine_code *steps, uint64_t entry)
{
	struct exploration exploration = {.steps = steps, .seeks_fetched = true};

	explore(&exploration, entry, (struct number){0});
	return exploration.returns_fetched;
}
