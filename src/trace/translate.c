/*
 * Each operation starts from memory and ends in memory, as in the interpreter. So the two can share
 * a job, and the verifier sees the same state after an operation whichever way it went. Within one,
 * the value is in R3, and the way to the label `failed` carries a status in R0.
 */
#include "trace/translate.h"

#include "trace/job.h"

/* For each operation on two numbers, its instruction or its unsigned and signed conditions. */
static const struct binary_form {
	bool is_known, compares;
	uint8_t code, signed_code;
} binary_forms[OP_CODES] = {
	[OP_ADD] = {true, false, BPF_ADD, BPF_ADD},
	[OP_SUBTRACT] = {true, false, BPF_SUB, BPF_SUB},
	[OP_MULTIPLY] = {true, false, BPF_MUL, BPF_MUL},
	[OP_AND] = {true, false, BPF_AND, BPF_AND},
	[OP_OR] = {true, false, BPF_OR, BPF_OR},
	[OP_XOR] = {true, false, BPF_XOR, BPF_XOR},
	[OP_EQUAL] = {true, true, BPF_JEQ, BPF_JEQ},
	[OP_NOT_EQUAL] = {true, true, BPF_JNE, BPF_JNE},
	[OP_LESS] = {true, true, BPF_JLT, BPF_JSLT},
	[OP_LESS_EQUAL] = {true, true, BPF_JLE, BPF_JSLE},
};

/* Not one that might need its page brought in, fill its array, or find the record full. */
static bool is_plain_string(const struct settings *settings, const struct op *op)
{
	return (op->flags & OP_EMIT) && !settings->is_sleepable &&
	       (!op->size || op->size > op->limit) && settings->text_room < RECORD_TEXT_LIMIT;
}

bool can_translate(const struct settings *settings, const struct op *op)
{
	switch (op->code) {
	case OP_LOAD:
		return op->size <= sizeof(uint64_t);
	case OP_MOVE:
	case OP_BUCKET:
		return true;
	case OP_CONSTANT:
		return op->size == STATUS_OK;
	case OP_STRING:
		return is_plain_string(settings, op);
	default:
		return binary_forms[op->code].is_known;
	}
}

static size_t value_of(const struct translator *translator, uint8_t cell)
{
	return translator->cells + cell * sizeof(struct cell) + offsetof(struct cell, value);
}

static size_t status_of(const struct translator *translator, uint8_t cell)
{
	return translator->cells + cell * sizeof(struct cell) + offsetof(struct cell, status);
}

static void point_at(struct translator *translator, enum bpf_register target, size_t offset)
{
	struct assembler *out = &translator->assembler;

	asm_with_register(out, BPF_MOV, target, translator->memory);
	asm_with_number(out, BPF_ADD, target, offset);
}

/* A trampoline's words come with their types, and the verifier lets little be done to a pointer. */
static void forget_type(struct assembler *out, enum bpf_register target)
{
	asm_negate(out, target);
	asm_negate(out, target);
}

static void get_typed_word(struct translator *translator, uint8_t word, enum reach reach)
{
	size_t index = word == WORD_RESULT ? translator->argument_words : word;

	asm_load(&translator->assembler, BPF_DW, R3, translator->context, index * sizeof(uint64_t));
	translator->reached = LARGER(translator->reached, reach);
}

static void get_word(struct translator *translator, uint8_t word)
{
	struct assembler *out = &translator->assembler;
	size_t spare = translator->spare;

	if (!translator->settings->is_trampoline) {
		asm_load(out, BPF_DW, R3, translator->context, word * sizeof(uint64_t));
		return;
	}
	if (translator->reach >= REACH_WORDS) {
		get_typed_word(translator, word, REACH_WORDS);
		forget_type(out, R3);
		return;
	}
	asm_store_zero(out, translator->memory, spare);
	asm_with_register(out, BPF_MOV, R1, translator->context);
	if (word != WORD_RESULT)
		asm_with_number(out, BPF_MOV, R2, word);
	point_at(translator, word == WORD_RESULT ? R2 : R3, spare);
	asm_call(out, word == WORD_RESULT ? BPF_FUNC_get_func_ret : BPF_FUNC_get_func_arg);
	asm_load(out, BPF_DW, R3, translator->memory, spare);
}

static void get_cell(struct translator *translator, enum bpf_register target, uint8_t cell,
		     struct label *failed)
{
	struct assembler *out = &translator->assembler;

	asm_load(out, BPF_DW, R0, translator->memory, status_of(translator, cell));
	asm_jump_if(out, R0, BPF_JNE, STATUS_OK, failed);
	asm_load(out, BPF_DW, target, translator->memory, value_of(translator, cell));
}

static void fail_if_null(struct assembler *out, struct label *failed)
{
	asm_with_number(out, BPF_MOV, R0, STATUS_NULL);
	asm_jump_if(out, R3, BPF_JEQ, 0, failed);
}

static void get_left(struct translator *translator, const struct op *op, struct label *failed)
{
	struct assembler *out = &translator->assembler;

	if (op->flags & OP_LEFT_IS_WORD)
		get_word(translator, op->left);
	else
		get_cell(translator, R3, op->left, failed);
	if (op->flags & OP_LEFT_NOT_NULL)
		fail_if_null(out, failed);
	if (op->code <= OP_SYMBOL)
		asm_with_number(out, BPF_ADD, R3, op->number);
}

/* Calls the helper for the memory that R3 points into. The kernel has the negative addresses. */
static void call_reader(struct assembler *out, enum space space, enum bpf_func_id for_kernel,
			enum bpf_func_id for_user)
{
	struct label kernel = {0}, done = {0};

	if (space != IN_EITHER) {
		asm_call(out, space == IN_USER ? for_user : for_kernel);
		return;
	}
	asm_jump_if(out, R3, BPF_JSLT, 0, &kernel);
	asm_call(out, for_user);
	asm_jump(out, &done);
	asm_place(out, &kernel);
	asm_call(out, for_kernel);
	asm_place(out, &done);
}

static bool is_member_of_word(const struct translator *translator, const struct op *op)
{
	return translator->reach == REACH_MEMBERS && (op->flags & OP_LEFT_IS_WORD) &&
	       op->space != IN_USER && op->number <= INT16_MAX && __builtin_popcount(op->size) == 1;
}

/* One instruction instead of a helper. It gives 0 for a fault too, so only other values count. */
static void try_member(struct translator *translator, const struct op *op, struct label *has_value)
{
	static const uint8_t widths[] = {[1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW};
	struct assembler *out = &translator->assembler;

	get_typed_word(translator, op->left, REACH_MEMBERS);
	asm_load(out, widths[op->size], R3, R3, op->number);
	forget_type(out, R3);
	asm_store(out, BPF_DW, translator->memory, value_of(translator, op->target), R3);
	asm_jump_if(out, R3, BPF_JNE, 0, has_value);
}

static void load(struct translator *translator, const struct op *op, struct label *failed)
{
	struct assembler *out = &translator->assembler;
	size_t value = value_of(translator, op->target);
	struct label is_read = {0}, has_value = {0};

	if (is_member_of_word(translator, op))
		try_member(translator, op, &has_value);
	get_left(translator, op, failed);
	if (op->size < sizeof(uint64_t))
		asm_store_zero(out, translator->memory, value);
	point_at(translator, R1, value);
	asm_with_number(out, BPF_MOV, R2, op->size);
	call_reader(out, op->space, BPF_FUNC_probe_read_kernel,
		    translator->settings->is_sleepable ? BPF_FUNC_copy_from_user
						       : BPF_FUNC_probe_read_user);
	asm_jump_if(out, R0, BPF_JEQ, 0, &is_read);
	asm_with_number(out, BPF_MOV, R0, STATUS_FAULT);
	asm_jump(out, failed);
	asm_place(out, &is_read);
	asm_load(out, BPF_DW, R3, translator->memory, value);
	asm_place(out, &has_value);
}

static void calculate(struct translator *translator, const struct op *op, struct label *failed)
{
	struct assembler *out = &translator->assembler;
	const struct binary_form *form = &binary_forms[op->code];
	uint8_t code = op->flags & OP_SIGNED ? form->signed_code : form->code;
	struct label holds = {0};

	if (op->flags & OP_RIGHT_IS_NUMBER)
		asm_with_number(out, BPF_MOV, R4, op->number);
	else
		get_cell(translator, R4, op->right, failed);
	if (!form->compares) {
		asm_with_register(out, code, R3, R4);
		return;
	}
	asm_with_register(out, BPF_MOV, R2, R3);
	asm_with_number(out, BPF_MOV, R3, true);
	asm_jump_if_register(out, R2, code, R4, &holds);
	asm_with_number(out, BPF_MOV, R3, false);
	asm_place(out, &holds);
}

/* Counts the bits of the magnitude into R4, by halves. R2 is the sign. */
static void find_bucket(struct assembler *out, bool is_signed)
{
	struct label is_positive = {0};

	asm_with_number(out, BPF_MOV, R2, 1);
	if (is_signed) {
		asm_jump_if(out, R3, BPF_JSGE, 0, &is_positive);
		asm_with_number(out, BPF_MOV, R2, (uint64_t)-1);
		asm_with_register(out, BPF_MUL, R3, R2);
		asm_place(out, &is_positive);
	}
	asm_with_number(out, BPF_MOV, R4, 0);
	for (uint64_t shift = 32; shift; shift /= 2) {
		struct label is_shorter = {0};

		asm_jump_if(out, R3, BPF_JLT, UINT64_C(1) << shift, &is_shorter);
		asm_with_number(out, BPF_RSH, R3, shift);
		asm_with_number(out, BPF_ADD, R4, shift);
		asm_place(out, &is_shorter);
	}
	asm_with_register(out, BPF_ADD, R3, R4);
	asm_with_register(out, BPF_MUL, R3, R2);
	asm_with_number(out, BPF_ADD, R3, ABI_HISTOGRAM_ZERO);
}

/* Leaves the bytes of items so far in R2, and the scratch plus those in R1. */
static void find_next_item(struct translator *translator)
{
	struct assembler *out = &translator->assembler;
	struct label has_room = {0};

	if (!translator->has_items) {
		asm_with_number(out, BPF_MOV, R2, 0);
		asm_with_register(out, BPF_MOV, R1, translator->memory);
		return;
	}
	asm_load(out, BPF_DW, R2, translator->memory, offsetof(struct scratch, used));
	asm_jump_if(out, R2, BPF_JLE, translator->settings->items_room, &has_room);
	asm_with_number(out, BPF_MOV, R2, 0);
	asm_place(out, &has_room);
	asm_with_register(out, BPF_MOV, R1, translator->memory);
	asm_with_register(out, BPF_ADD, R1, R2);
}

/* After find_next_item(), with the item's header in R0. */
static void add_item(struct translator *translator)
{
	struct assembler *out = &translator->assembler;

	asm_store(out, BPF_W, R1, offsetof(struct scratch, items), R0);
	asm_with_number(out, BPF_AND, R0, TEXT_LENGTH);
	asm_with_register(out, BPF_ADD, R2, R0);
	asm_with_number(out, BPF_ADD, R2, sizeof(struct item));
	asm_store(out, BPF_DW, translator->memory, offsetof(struct scratch, used), R2);
	translator->has_items = true;
}

static void make_header_of_status(struct assembler *out)
{
	asm_with_number(out, BPF_LSH, R0, 8 * offsetof(struct item, status));
}

static void translate_string(struct translator *translator, const struct op *op)
{
	struct assembler *out = &translator->assembler;
	struct label failed = {0}, is_read = {0}, done = {0};

	get_left(translator, op, &failed);
	fail_if_null(out, &failed);
	find_next_item(translator);
	asm_with_number(out, BPF_ADD, R1, offsetof(struct scratch, items) + sizeof(struct item));
	asm_with_number(out, BPF_MOV, R2, op->limit + 2U);
	call_reader(out, op->space, BPF_FUNC_probe_read_kernel_str, BPF_FUNC_probe_read_user_str);
	asm_jump_if(out, R0, BPF_JSGT, 0, &is_read);
	asm_jump_if(out, R0, BPF_JEQ, 0, &done);
	asm_with_number(out, BPF_MOV, R0, STATUS_FAULT);
	asm_place(out, &failed);
	make_header_of_status(out);
	asm_jump(out, &done);

	asm_place(out, &is_read);
	asm_with_number(out, BPF_SUB, R0, 1);
	asm_jump_if(out, R0, BPF_JLE, op->limit, &done);
	asm_with_number(out, BPF_MOV, R0, op->limit | TEXT_CUT);
	asm_place(out, &done);
	find_next_item(translator);
	add_item(translator);
}

/* With the value in R3, or at `failed` a status in R0. */
static void finish_number(struct translator *translator, const struct op *op, struct label *failed)
{
	struct assembler *out = &translator->assembler;
	bool emits = op->flags & OP_EMIT;
	struct label done = {0};

	if (op->flags & OP_SHIFTS) {
		asm_with_number(out, BPF_LSH, R3, op->shift_left);
		asm_with_number(out, op->flags & OP_SHIFTS_SIGNED ? BPF_ARSH : BPF_RSH, R3,
				op->shift_right);
	}
	if (op->code != OP_LOAD || (op->flags & OP_SHIFTS))
		asm_store(out, BPF_DW, translator->memory, value_of(translator, op->target), R3);
	asm_store_zero(out, translator->memory, status_of(translator, op->target));
	if (emits)
		asm_with_number(out, BPF_MOV, R0, sizeof(uint64_t));
	else if (op->flags & OP_REQUIRE)
		asm_jump_if(out, R3, BPF_JEQ, 0, &translator->filtered);

	if (failed->jumps.count) {
		asm_jump(out, &done);
		asm_place(out, failed);
		asm_store_zero(out, translator->memory, value_of(translator, op->target));
		asm_store(out, BPF_DW, translator->memory, status_of(translator, op->target), R0);
		if (emits) {
			make_header_of_status(out);
			asm_with_number(out, BPF_MOV, R3, 0);
		} else if (op->flags & OP_REQUIRE) {
			asm_jump(out, &translator->filtered);
		}
		asm_place(out, &done);
	}
	if (emits) {
		find_next_item(translator);
		asm_store(out, BPF_DW, R1, offsetof(struct scratch, items) + sizeof(struct item),
			  R3);
		add_item(translator);
	}
}

void translate_op(struct translator *translator, const struct op *op)
{
	struct label failed = {0};

	if (op->code == OP_STRING) {
		translate_string(translator, op);
		return;
	}
	if (op->code == OP_CONSTANT)
		asm_with_number(&translator->assembler, BPF_MOV, R3, op->number);
	else if (op->code == OP_LOAD)
		load(translator, op, &failed);
	else
		get_left(translator, op, &failed);
	if (op->code == OP_BUCKET)
		find_bucket(&translator->assembler, op->flags & OP_SIGNED);
	else if (op->code >= OP_ADD)
		calculate(translator, op, &failed);
	finish_number(translator, op, &failed);
}

void translate_test(struct translator *translator, const struct quick_test *test)
{
	struct assembler *out = &translator->assembler;
	uint64_t low = test->low;

	if (translator->reach >= REACH_WORDS && !test->shift && test->mask == UINT64_MAX) {
		/* One negation is enough to lose the type, if the range is mirrored too. */
		get_typed_word(translator, test->word, REACH_WORDS);
		asm_negate(out, R3);
		low = -(test->low + test->span);
	} else {
		get_word(translator, test->word);
		asm_with_number(out, BPF_LSH, R3, test->shift);
		asm_with_number(out, BPF_AND, R3, test->mask);
	}
	if (!test->span) {
		asm_jump_if(out, R3, test->is_negated ? BPF_JEQ : BPF_JNE, low,
			    &translator->filtered);
		return;
	}
	asm_with_number(out, BPF_SUB, R3, low);
	asm_jump_if(out, R3, test->is_negated ? BPF_JLE : BPF_JGT, test->span,
		    &translator->filtered);
}

/* Whole words are the cheapest to read. What lies beyond the text is masked, or cannot be read. */
void translate_start_test(struct translator *translator, const struct op *op, const uint8_t *start,
			  size_t length)
{
	const size_t word_size = sizeof(uint64_t), words = (length + word_size - 1) / word_size;
	struct assembler *out = &translator->assembler;
	struct label undecided = {0};

	get_left(translator, op, &undecided);
	point_at(translator, R1, translator->spare);
	asm_with_number(out, BPF_MOV, R2, words * word_size);
	call_reader(out, op->space, BPF_FUNC_probe_read_kernel, BPF_FUNC_probe_read_user);
	asm_jump_if(out, R0, BPF_JNE, 0, &undecided);
	for (size_t at = 0; at < length; at += word_size) {
		uint64_t wanted = 0, mask = 0;

		memcpy(&wanted, start + at, SMALLER(length - at, word_size));
		memset(&mask, 0xff, SMALLER(length - at, word_size));
		asm_load(out, BPF_DW, R3, translator->memory, translator->spare + at);
		asm_with_number(out, BPF_AND, R3, mask);
		asm_jump_if(out, R3, BPF_JNE, wanted, &translator->filtered);
	}
	asm_place(out, &undecided);
}
