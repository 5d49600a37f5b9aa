/*
 * A step has two operands and an instruction up to three, so most arithmetic goes through a
 * temporary register: it is loaded with the first source, changed by the second, and moved.
 */
#include "arch/aarch64/encoding.h"

enum {
	TEMPORARY = MACHINE_REGISTERS - 1
};

struct translation {
	uint32_t word;
	uint64_t address;
	struct machine_step steps[A64_SIZE];
	size_t count;
};

static struct machine_operand number(uint64_t value)
{
	return (struct machine_operand){(int64_t)value, MACHINE_NUMBER, 0, WORD_SIZE};
}

/* Here 31 is the stack pointer. */
static struct machine_operand in_register(uint8_t which, uint8_t size)
{
	return (struct machine_operand){0, MACHINE_REGISTER, which, size};
}

static struct machine_operand source(uint8_t which, uint8_t size)
{
	return which == A64_ZERO ? number(0) : in_register(which, size);
}

static struct machine_step *add(struct translation *out, enum machine_operation operation,
				struct machine_operand to, struct machine_operand from)
{
	out->steps[out->count] = (struct machine_step){
		.operation = (uint8_t)operation, .to = to, .from = from, .spares_flags = true};
	return &out->steps[out->count++];
}

static void add_other(struct translation *out)
{
	struct machine_step *step =
		add(out, MACHINE_OTHER, (struct machine_operand){0}, (struct machine_operand){0});

	step->spoiled = a64_written(out->word);
	step->spares_flags = !a64_may_set_flags(out->word);
}

static struct machine_operand temporary(const struct translation *out)
{
	return in_register(TEMPORARY, a64_width(out->word));
}

static void set_destination(struct translation *out, enum machine_operation move,
			    struct machine_operand value)
{
	if (a64_written(out->word))
		add(out, move, in_register(a64_rd(out->word), a64_width(out->word)), value);
}

static void add_arithmetic(struct translation *out, enum machine_operation operation,
			   struct machine_operand left, struct machine_operand right)
{
	const bool sets_flags = a64_may_set_flags(out->word);

	add(out, MACHINE_MOVE, temporary(out), left);
	add(out, operation, temporary(out), right)->spares_flags = !sets_flags;
	set_destination(out, MACHINE_MOVE, temporary(out));
}

/* After an addition the carry has the opposite sense, so one that sets flags is a subtraction. */
static void translate_add_number(struct translation *out)
{
	const uint32_t word = out->word;
	const int64_t addend = a64_addend(word);
	const struct machine_operand left = in_register(a64_rn(word), a64_width(word));

	if (!a64_may_set_flags(word))
		add_arithmetic(out, MACHINE_ADD, left, number((uint64_t)addend));
	else if (addend || a64_field(word, 30, 1))
		add_arithmetic(out, MACHINE_SUBTRACT, left, number((uint64_t)-addend));
	else
		add_other(out);
}

static void translate_add_register(struct translation *out)
{
	const uint32_t word = out->word;
	const bool is_subtraction = a64_field(word, 30, 1);
	const struct machine_operand right = source(a64_rm(word), a64_width(word));

	if (a64_field(word, 10, 6) || (!is_subtraction && a64_may_set_flags(word))) {
		add_other(out);
	} else if (is_subtraction && a64_rn(word) == A64_ZERO) {
		add(out, MACHINE_MOVE, temporary(out), right);
		add(out, MACHINE_NEGATE, temporary(out), number(0))->spares_flags =
			!a64_may_set_flags(word);
		set_destination(out, MACHINE_MOVE, temporary(out));
	} else {
		add_arithmetic(out, is_subtraction ? MACHINE_SUBTRACT : MACHINE_ADD,
			       source(a64_rn(word), a64_width(word)), right);
	}
}

static void translate_logic(struct translation *out, bool has_number)
{
	static const uint8_t operations[] = {MACHINE_AND, MACHINE_OR, MACHINE_XOR, MACHINE_AND};
	const uint32_t word = out->word;
	const enum machine_operation operation = operations[a64_field(word, 29, 2)];
	const struct machine_operand right =
		has_number ? number(a64_bitmask(word)) : source(a64_rm(word), a64_width(word));

	if (!has_number && (a64_field(word, 10, 6) || a64_field(word, 21, 1)))
		add_other(out);
	else if (operation == MACHINE_OR && a64_rn(word) == A64_ZERO)
		set_destination(out, MACHINE_MOVE, right);
	else
		add_arithmetic(out, operation, source(a64_rn(word), a64_width(word)), right);
}

static void translate_move_wide(struct translation *out)
{
	const uint32_t word = out->word;
	const struct machine_operand to = in_register(a64_rd(word), a64_width(word));

	if (a64_field(word, 29, 2) != 3 || a64_rd(word) == A64_ZERO) {
		set_destination(out, MACHINE_MOVE, number(a64_wide_number(word)));
		return;
	}
	add(out, MACHINE_AND, to, number(~(UINT64_C(0xffff) << 16 * a64_field(word, 21, 2))));
	add(out, MACHINE_OR, to, number(a64_wide_number(word)));
}

/* Of the many things that these do, only extending a number and asr are followed. */
static void translate_bitfield(struct translation *out)
{
	const uint32_t word = out->word, kind = a64_field(word, 29, 2);
	const uint32_t first = a64_field(word, 16, 6), end = a64_field(word, 10, 6) + 1;

	if (kind != 1 && !first && (end == 8 || end == 16 || end == 32))
		set_destination(out, kind ? MACHINE_MOVE : MACHINE_MOVE_SIGNED,
				source(a64_rn(word), (uint8_t)(end / 8)));
	else if (!kind && end == 8U * a64_width(word))
		add_arithmetic(out, MACHINE_SHIFT_RIGHT, source(a64_rn(word), a64_width(word)),
			       number(first));
	else
		add_other(out);
}

static void set_condition(struct machine_step *step, uint32_t condition)
{
	static const uint8_t first_of_pair[] = {
		IF_EQUAL,    IF_BELOW + 1,         IF_NEGATIVE, IF_OVERFLOW, IF_BELOW_OR_EQUAL + 1,
		IF_LESS + 1, IF_LESS_OR_EQUAL + 1, IF_UNKNOWN};

	step->condition = (uint8_t)(first_of_pair[condition / 2] ^ condition % 2);
	step->spares_flags = false;
}

/* csel, csinc, csinv and csneg. */
static void translate_select(struct translation *out)
{
	const uint32_t word = out->word,
		       kind = a64_field(word, 30, 1) << 1 | a64_field(word, 10, 1);
	static const uint8_t changes[] = {MACHINE_NOTHING, MACHINE_ADD, MACHINE_XOR,
					  MACHINE_NEGATE};

	add(out, MACHINE_MOVE, temporary(out), source(a64_rm(word), a64_width(word)));
	add(out, changes[kind], temporary(out), number(kind == 2 ? UINT64_MAX : kind == 1));
	set_condition(
		add(out, MACHINE_MOVE_IF, temporary(out), source(a64_rn(word), a64_width(word))),
		a64_field(word, 12, 4));
	set_destination(out, MACHINE_MOVE, temporary(out));
}

static void translate_access(struct translation *out)
{
	struct a64_access access;
	const bool is_plain = a64_find_access(out->word, &access);
	const struct machine_operand untracked = {.size = WORD_SIZE};

	if (a64_is_access_at_sum(out->word) && !a64_field(out->word, 22, 2)) {
		add(out, MACHINE_OTHER,
		    (struct machine_operand){0, MACHINE_INDEXED, a64_rn(out->word),
					     (uint8_t)(1 << a64_field(out->word, 30, 2))},
		    untracked);
		return;
	}
	if (!is_plain || (access.is_vector && access.loaded_size)) {
		add_other(out);
		out->steps[0].from =
			is_plain ? (struct machine_operand){access.offset, MACHINE_MEMORY,
							    access.base,
							    (uint8_t)(access.size * access.count)}
				 : (struct machine_operand){0, MACHINE_INDEXED, a64_rn(out->word),
							    0};
		return;
	}
	/* The register that is also the base is loaded last. */
	for (size_t done = 0; done < access.count; done++) {
		const size_t i =
			access.registers[0] == access.base ? access.count - 1 - done : done;
		const uint8_t which = access.registers[i];
		const struct machine_operand memory = {access.offset + (int64_t)i * access.size,
						       MACHINE_MEMORY, access.base, access.size};

		if (access.is_vector)
			add(out, MACHINE_OTHER, memory, untracked);
		else if (!access.loaded_size)
			add(out, MACHINE_MOVE, memory, source(which, access.size));
		else if (which != A64_ZERO)
			add(out, access.is_signed ? MACHINE_MOVE_SIGNED : MACHINE_MOVE,
			    in_register(which, access.loaded_size), memory);
	}
	if (access.change)
		add(out, MACHINE_ADD, in_register(access.base, WORD_SIZE),
		    number((uint64_t)access.change));
}

static struct machine_step *add_transfer(struct translation *out, enum machine_operation operation,
					 struct machine_operand to)
{
	return add(out, operation, to, (struct machine_operand){0});
}

/* cbz, cbnz, tbz and tbnz. */
static void translate_test(struct translation *out, uint64_t mask)
{
	const uint32_t word = out->word;

	add(out, MACHINE_TEST, in_register(a64_rd(word), a64_width(word)), number(mask));
	add_transfer(out, MACHINE_JUMP_IF, number(a64_target(word, out->address)))->condition =
		(uint8_t)(IF_EQUAL + a64_field(word, 24, 1));
}

/* `slot` is the GOT's word if the instruction ends a stub of the PLT, else 0. */
static void translate(struct translation *out, uint64_t slot)
{
	const uint32_t word = out->word;
	const enum a64_class class = a64_classify(word);
	const struct machine_operand target = number(a64_target(word, out->address));
	const struct machine_operand pointer =
		slot ? (struct machine_operand){(int64_t)slot, MACHINE_FIXED, 0, WORD_SIZE}
		     : in_register(a64_rn(word), WORD_SIZE);

	switch (class) {
	case A64_JUMP:
	case A64_JUMP_REGISTER:
		add_transfer(out, MACHINE_JUMP, class == A64_JUMP ? target : pointer);
		break;
	case A64_CALL:
	case A64_CALL_REGISTER:
		add_transfer(out, MACHINE_CALL, class == A64_CALL ? target : pointer);
		break;
	case A64_JUMP_IF:
		set_condition(add_transfer(out, MACHINE_JUMP_IF, target), a64_field(word, 0, 4));
		break;
	case A64_JUMP_IF_ZERO:
		translate_test(out, UINT64_MAX);
		break;
	case A64_JUMP_IF_BIT:
		translate_test(out, UINT64_C(1) << (word >> 31 << 5 | a64_field(word, 19, 5)));
		break;
	case A64_RETURN:
		add_transfer(out, MACHINE_RETURN, (struct machine_operand){0});
		break;
	case A64_INVALID:
	case A64_UNDEFINED:
	case A64_TRAP:
	case A64_LEAVE_EXCEPTION:
		add_transfer(out, MACHINE_STOP, (struct machine_operand){0});
		break;
	case A64_ADD_NUMBER:
		translate_add_number(out);
		break;
	case A64_ADD_SHIFTED:
		translate_add_register(out);
		break;
	case A64_LOGIC_NUMBER:
	case A64_LOGIC_SHIFTED:
		translate_logic(out, class == A64_LOGIC_NUMBER);
		break;
	case A64_MOVE_WIDE:
		translate_move_wide(out);
		break;
	case A64_BITFIELD:
		translate_bitfield(out);
		break;
	case A64_SELECT:
		translate_select(out);
		break;
	case A64_MEMORY:
		translate_access(out);
		break;
	case A64_ADDRESS:
	case A64_PAGE:
		if (a64_written(word))
			add(out, MACHINE_ADDRESS, in_register(a64_rd(word), WORD_SIZE),
			    (struct machine_operand){target.number, MACHINE_FIXED, 0, 0});
		break;
	case A64_OTHER:
	case A64_HINT:
	case A64_SYSTEM_CALL:
	case A64_LITERAL:
	case A64_ADD_EXTENDED:
	case A64_EXCLUSIVE:
		break;
	}
	if (!out->count)
		add_other(out);
}

bool a64_decode_steps(const uint8_t *code, size_t size, uint64_t address, struct arena *arena,
		      machine_code *steps)
{
	for (size_t at = 0; at < size; at += A64_SIZE) {
		struct translation out = {.word = a64_word(code + at, size - at),
					  .address = address + at};

		if (a64_is_ftrace_literal(code + at, size - at, out.address)) {
			at += A64_SIZE;
			continue;
		}
		if (a64_classify(out.word) == A64_INVALID)
			return false;
		translate(&out, a64_stub_slot(code + at, at, out.address));
		for (size_t i = 0; i < out.count; i++) {
			out.steps[i].address = out.address + i;
			out.steps[i].size = i + 1 < out.count ? 1 : (uint8_t)(A64_SIZE - i);
			vector_push(arena, steps, out.steps[i]);
		}
	}
	return true;
}

/* The call follows the move of x30 to x9, and perhaps a landing pad. */
bool a64_is_tracing_call(const char *target, uint64_t offset)
{
	if (!target || starts_with(target, "ftrace_") || starts_with(target, "bpf_trampoline"))
		return offset == A64_SIZE || offset == A64_SIZE + LANDING_PAD_SIZE;
	return equals(target, "_mcount");
}
