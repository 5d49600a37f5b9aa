/*
 * Code is written by a walk of the graph. A condition becomes jumps, so that the arm of a choice
 * that is not taken costs nothing. A node that has a cell is read from there.
 */
#include "codegen/evaluate.h"

_Static_assert((int)SPACE_BY_ADDRESS == IN_EITHER && (int)SPACE_KERNEL == IN_KERNEL &&
		       (int)SPACE_USER == IN_USER,
	       "enum space must follow enum memory_space");

_Static_assert((int)TASK_PID == ID_PID && (int)TASK_TID == ID_TID && (int)TASK_PPID == ID_PPID &&
		       (int)TASK_UID == ID_UID && (int)TASK_GID == ID_GID &&
		       (int)TASK_THREAD_KEY == ID_THREAD_KEY &&
		       (int)TASK_PROCESS_KEY == ID_PROCESS_KEY,
	       "enum task_id must follow enum task_field");

static bool is_constant(const struct node *node)
{
	return node->is.kind == NODE_CONSTANT;
}

size_t cell_offset(int cell)
{
	return offsetof(struct scratch, cells) + (size_t)cell * sizeof(struct cell);
}

static void read_cell(struct emitter *emitter, size_t cell, bool can_fail, struct failure *failure)
{
	struct assembler *out = &emitter->out;

	if (can_fail) {
		asm_load(out, BPF_DW, R0, SCRATCH, cell + offsetof(struct cell, status));
		asm_jump_if(out, R0, BPF_JNE, STATUS_OK, failure_label_in_r0(failure));
	}
	asm_load(out, BPF_DW, R0, SCRATCH, cell + offsetof(struct cell, value));
}

void emit_into_cell(struct emitter *emitter, const struct node *node, size_t cell)
{
	const size_t status = cell + offsetof(struct cell, status);
	struct assembler *out = &emitter->out;
	struct failure failure = {0};
	struct label done = {0};

	emit_value(emitter, node, &failure);
	asm_store(out, BPF_DW, SCRATCH, cell + offsetof(struct cell, value), R0);
	asm_store_number(out, BPF_DW, SCRATCH, status, STATUS_OK);
	if (!failure_is_possible(&failure))
		return;
	asm_jump(out, &done);
	emit_failure(emitter, &failure);
	asm_store(out, BPF_DW, SCRATCH, status, R0);
	asm_place(out, &done);
}

/* Leaves the left operand in R0 and the right one in R2. */
static void emit_operands(struct emitter *emitter, const struct node *node, struct failure *failure)
{
	const struct node *right = node->is.right;

	emit_value(emitter, node->is.left, failure);
	if (is_constant(right)) {
		asm_with_number(&emitter->out, BPF_MOV, R2, right->is.number);
		return;
	}
	emit_keep(emitter);
	emit_value(emitter, right, failure);
	asm_with_register(&emitter->out, BPF_MOV, R2, R0);
	emit_restore(emitter, R0);
}

static void emit_arithmetic(struct emitter *emitter, const struct node *node, uint8_t operation,
			    struct failure *failure)
{
	emit_operands(emitter, node, failure);
	asm_with_register(&emitter->out, operation, R0, R2);
}

static void emit_division(struct emitter *emitter, const struct node *node, struct failure *failure)
{
	struct assembler *out = &emitter->out;
	bool wants_remainder = node->is.operation == EXPR_REMAINDER;

	emit_operands(emitter, node, failure);
	asm_jump_if(out, R2, BPF_JEQ, 0, failure_label(failure, STATUS_UNAVAILABLE));
	if (!node->is.is_signed) {
		asm_with_register(out, wants_remainder ? BPF_MOD : BPF_DIV, R0, R2);
		return;
	}
	asm_with_register(out, BPF_MOV, R1, R0);
	asm_with_number(out, BPF_MOV, R3, wants_remainder);
	asm_call_function(out, RUNTIME_DIVIDE_SIGNED);
}

/* The machine would take the distance modulo 64. */
static void emit_shift(struct emitter *emitter, const struct node *node, uint8_t operation,
		       struct failure *failure)
{
	struct assembler *out = &emitter->out;
	struct label is_short = {0};

	emit_operands(emitter, node, failure);
	asm_jump_if(out, R2, BPF_JLT, 64, &is_short);
	asm_with_number(out, BPF_MOV, R2, 63);
	if (operation != BPF_ARSH)
		asm_with_number(out, BPF_MOV, R0, 0);
	asm_place(out, &is_short);
	asm_with_register(out, operation, R0, R2);
}

/* For a node that emit_branch() decides by itself. */
static void emit_truth(struct emitter *emitter, const struct node *node, struct failure *failure)
{
	struct assembler *out = &emitter->out;
	struct label is_false = {0}, done = {0};

	emit_branch(emitter, node, false, &is_false, failure);
	asm_with_number(out, BPF_MOV, R0, true);
	asm_jump(out, &done);
	asm_place(out, &is_false);
	asm_with_number(out, BPF_MOV, R0, false);
	asm_place(out, &done);
}

static void emit_binary(struct emitter *emitter, const struct node *node, struct failure *failure)
{
	static const struct {
		enum expr_kind kind;
		uint8_t operation;
	} plain[] = {
		{EXPR_ADD, BPF_ADD}, {EXPR_SUBTRACT, BPF_SUB}, {EXPR_MULTIPLY, BPF_MUL},
		{EXPR_AND, BPF_AND}, {EXPR_OR, BPF_OR},        {EXPR_XOR, BPF_XOR},
	};
	enum expr_kind kind = node->is.operation;

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		if (plain[i].kind == kind) {
			emit_arithmetic(emitter, node, plain[i].operation, failure);
			return;
		}
	}
	if (kind == EXPR_DIVIDE || kind == EXPR_REMAINDER)
		emit_division(emitter, node, failure);
	else if (kind == EXPR_SHIFT_LEFT)
		emit_shift(emitter, node, BPF_LSH, failure);
	else if (kind == EXPR_SHIFT_RIGHT)
		emit_shift(emitter, node, node->is.is_signed ? BPF_ARSH : BPF_RSH, failure);
	else if (node_is_comparison(node))
		emit_truth(emitter, node, failure);
	else
		abort();
}

static void extract_bits(struct assembler *out, const struct node_key *bits)
{
	if (!bits->is_signed && bits->size < 32) {
		asm_with_number(out, BPF_RSH, R0, bits->number);
		asm_with_number(out, BPF_AND, R0, (UINT64_C(1) << bits->size) - 1);
	} else {
		asm_with_number(out, BPF_LSH, R0, 64 - bits->number - bits->size);
		asm_with_number(out, bits->is_signed ? BPF_ARSH : BPF_RSH, R0, 64 - bits->size);
	}
}

static void emit_select(struct emitter *emitter, const struct node *node, struct failure *failure)
{
	struct label otherwise = {0}, done = {0};

	emit_branch(emitter, node->is.condition, false, &otherwise, failure);
	emit_value(emitter, node->is.left, failure);
	asm_jump(&emitter->out, &done);
	asm_place(&emitter->out, &otherwise);
	emit_value(emitter, node->is.right, failure);
	asm_place(&emitter->out, &done);
}

static void emit_memory(struct emitter *emitter, const struct node *load, struct failure *failure)
{
	struct label has_value = {0};

	if (can_load_directly(emitter, load))
		emit_direct_load(emitter, load, &has_value);
	emit_value(emitter, load->is.left, failure);
	emit_load(emitter, load, failure);
	asm_place(&emitter->out, &has_value);
}

static void emit_recall(struct emitter *emitter, const struct node *node, struct failure *failure)
{
	struct assembler *out = &emitter->out;

	emit_value(emitter, node->is.left, failure);
	asm_with_register(out, BPF_MOV, R1, SCRATCH);
	asm_with_register(out, BPF_MOV, R2, R0);
	asm_call_function(out, RUNTIME_RECALL);
	asm_jump_if(out, R0, BPF_JSLT, 0, failure_label(failure, STATUS_UNAVAILABLE));
}

static void emit_task_field(struct assembler *out, uint64_t field)
{
	if (field == TASK_NOW) {
		asm_load(out, BPF_DW, R0, SCRATCH, offsetof(struct scratch, header.time_ns));
		return;
	}
	asm_with_number(out, BPF_MOV, R1, field);
	asm_call_function(out, RUNTIME_TASK_ID);
}

static void get_slot(struct assembler *out)
{
	asm_load(out, BPF_DW, R1, SCRATCH, offsetof(struct scratch, slot));
}

/* R0 holds a result, or a negated status. */
static void fail_if_negative(struct assembler *out, struct failure *failure)
{
	struct label is_result = {0};

	asm_jump_if(out, R0, BPF_JSGE, 0, &is_result);
	asm_negate(out, R0);
	asm_jump(out, failure_label_in_r0(failure));
	asm_place(out, &is_result);
}

static void emit_digest(struct emitter *emitter, const struct node *text, struct failure *failure)
{
	struct assembler *out = &emitter->out;

	emit_text(emitter, text, false, failure);
	fail_if_negative(out, failure);
	get_slot(out);
	asm_with_register(out, BPF_MOV, R2, R0);
	asm_call_function(out, RUNTIME_DIGEST_TEXT);
	fail_if_negative(out, failure);
}

void emit_value(struct emitter *emitter, const struct node *node, struct failure *failure)
{
	struct assembler *out = &emitter->out;
	const struct node_key *is = &node->is;

	if (node->cell != NO_CELL) {
		read_cell(emitter, cell_offset(node->cell), node->can_fail, failure);
		return;
	}
	switch (is->kind) {
	case NODE_FAILURE:
		asm_jump(out, failure_label(failure, (enum status)is->number));
		return;
	case NODE_CONSTANT:
		asm_with_number(out, BPF_MOV, R0, is->number);
		return;
	case NODE_WORD:
		emit_word(emitter, is->number, false);
		return;
	case NODE_CPU:
		asm_call(out, BPF_FUNC_get_smp_processor_id);
		return;
	case NODE_CURRENT:
		asm_call(out, BPF_FUNC_get_current_task);
		return;
	case NODE_TASK:
		emit_task_field(out, is->number);
		return;
	case NODE_RECALL:
		emit_recall(emitter, node, failure);
		return;
	case NODE_SAVED:
		emit_value(emitter, is->left, failure);
		read_cell(emitter,
			  offsetof(struct scratch, entry.values) + is->number * sizeof(struct cell),
			  true, failure);
		return;
	case NODE_LOAD:
		emit_memory(emitter, node, failure);
		return;
	case NODE_NOT_NULL:
		emit_value(emitter, is->left, failure);
		asm_jump_if(out, R0, BPF_JEQ, 0, failure_label(failure, STATUS_NULL));
		return;
	case NODE_BITS:
		emit_value(emitter, is->left, failure);
		extract_bits(out, is);
		return;
	case NODE_SWAP:
		emit_value(emitter, is->left, failure);
		asm_swap_bytes(out, R0, is->size);
		return;
	case NODE_BINARY:
		emit_binary(emitter, node, failure);
		return;
	case NODE_SELECT:
		emit_select(emitter, node, failure);
		return;
	case NODE_HOLDS:
	case NODE_MATCH:
		emit_truth(emitter, node, failure);
		return;
	case NODE_CELL:
		read_cell(emitter, is->number, true, failure);
		return;
	case NODE_DIGEST:
		emit_digest(emitter, is->left, failure);
		return;
	case NODE_TEXT:
		break;
	}
	abort();
}

static uint64_t strings_options(const struct node_key *text)
{
	if (text->text != CAPTURE_STRINGS || !text->right)
		return 0;
	return text->number << FETCH_STRING_MAX_SHIFT |
	       (text->size == sizeof(uint32_t) ? FETCH_NARROW : 0) |
	       (is_constant(text->right) ? FETCH_LOOKS_PAST : 0);
}

void emit_text(struct emitter *emitter, const struct node *text, bool emits,
	       struct failure *failure)
{
	static const enum runtime_function functions[] = {
		[CAPTURE_BYTES] = RUNTIME_TEXT_BYTES,
		[CAPTURE_STRING] = RUNTIME_TEXT_STRING,
		[CAPTURE_COMM] = RUNTIME_TEXT_COMM,
		[CAPTURE_PATH] = RUNTIME_TEXT_PATH,
		[CAPTURE_DENTRY_PATH] = RUNTIME_TEXT_PATH,
		[CAPTURE_SYMBOL] = RUNTIME_TEXT_SYMBOL,
		[CAPTURE_DESCRIPTOR] = RUNTIME_TEXT_DESCRIPTOR,
		[CAPTURE_CGROUP] = RUNTIME_TEXT_CGROUP,
		[CAPTURE_SOCKADDR] = RUNTIME_TEXT_SOCKADDR,
		[CAPTURE_SOCK] = RUNTIME_TEXT_SOCK,
		[CAPTURE_PACKET] = RUNTIME_TEXT_PACKET,
		[CAPTURE_STRINGS] = RUNTIME_TEXT_STRINGS,
		[CAPTURE_KEPT] = RUNTIME_TEXT_KEPT,
	};
	const struct node_key *is = &text->is;
	struct assembler *out = &emitter->out;
	bool is_path = functions[is->text] == RUNTIME_TEXT_PATH;

	if (is->right) {
		emit_operands(emitter, text, failure);
		asm_with_register(out, BPF_MOV, R5, R2);
	} else {
		emit_value(emitter, is->left, failure);
		asm_with_number(out, BPF_MOV, R5,
				is_path ? is->text == CAPTURE_DENTRY_PATH : is->size);
	}
	if (is_path || is->text >= CAPTURE_DESCRIPTOR)
		get_slot(out);
	else
		asm_with_register(out, BPF_MOV, R1, SCRATCH);
	asm_with_number(out, BPF_MOV, R2, is->limit);
	asm_with_register(out, BPF_MOV, R3, R0);
	asm_with_number(out, BPF_MOV, R4,
			is->space | (emits ? FETCH_EMITS : 0) | strings_options(is));
	asm_call_function(out, is->text == CAPTURE_STRING && emits && !is->size
				       ? RUNTIME_TEXT_STRING_ITEM
				       : functions[is->text]);
}

static void match_by_pattern(struct emitter *emitter, const struct node *match,
			     struct failure *failure)
{
	struct assembler *out = &emitter->out;

	emit_text(emitter, match->is.left, false, failure);
	fail_if_negative(out, failure);
	get_slot(out);
	asm_with_number(out, BPF_MOV, R2, match->is.number);
	asm_with_register(out, BPF_MOV, R3, R0);
	asm_call_function(out, RUNTIME_MATCH_TEXT);
	fail_if_negative(out, failure);
}

static void branch_on_match(struct emitter *emitter, const struct node *match, bool when,
			    struct label *target, struct failure *failure)
{
	struct assembler *out = &emitter->out;
	struct label unread = {0}, done = {0};

	if (match->is.plain) {
		emit_value(emitter, match->is.left->is.left, failure);
		emit_plain_match(emitter, match, when ? &done : target,
				 emitter->undecided ?: &unread);
		asm_jump(out, when ? target : &done);
		asm_place(out, &unread);
	}
	if (!match->is.plain || unread.jumps.count) {
		match_by_pattern(emitter, match, failure);
		asm_jump_if(out, R0, when ? BPF_JNE : BPF_JEQ, 0, target);
	}
	asm_place(out, &done);
}

static uint8_t jump_condition(const struct node_key *comparison, bool when)
{
	/* By sign, and by whether the jump is for truth. */
	static const uint8_t less[2][2] = {{BPF_JGE, BPF_JLT}, {BPF_JSGE, BPF_JSLT}};
	static const uint8_t less_equal[2][2] = {{BPF_JGT, BPF_JLE}, {BPF_JSGT, BPF_JSLE}};

	if (comparison->operation == EXPR_LESS)
		return less[comparison->is_signed][when];
	if (comparison->operation == EXPR_LESS_EQUAL)
		return less_equal[comparison->is_signed][when];
	return (comparison->operation == EXPR_EQUAL) == when ? BPF_JEQ : BPF_JNE;
}

/*
 * Whether the verifier may know of numbers inside the node's range that it cannot give. From Linux
 * 6.16 a comparison that only those would pass can make the kernel log a warning about itself.
 */
static bool has_gaps(const struct node *node)
{
	enum node_kind kind = node->is.kind;

	if (node->cell != NO_CELL)
		return false;
	if (kind == NODE_BITS || kind == NODE_NOT_NULL)
		return has_gaps(node->is.left);
	return kind == NODE_BINARY || kind == NODE_SELECT || kind == NODE_SWAP;
}

static void branch_on_comparison(struct emitter *emitter, const struct node *node, bool when,
				 struct label *target, struct failure *failure)
{
	const struct node_key *is = &node->is;
	uint8_t condition = jump_condition(is, when);

	if ((condition == BPF_JEQ || condition == BPF_JNE) && is_constant(is->right) &&
	    !is->right->is.number) {
		emit_branch(emitter, is->left, condition == BPF_JNE, target, failure);
		return;
	}
	emit_operands(emitter, node, failure);
	if (has_gaps(is->left))
		emit_forget_bounds(emitter, R0);
	if (has_gaps(is->right))
		emit_forget_bounds(emitter, R2);
	asm_jump_if_register(&emitter->out, R0, condition, R2, target);
}

/* `&&` and `||` are choices with a constant arm, whose outcome is known as soon as it is chosen. */
static void branch_on_select(struct emitter *emitter, const struct node *node, bool when,
			     struct label *target, struct failure *failure)
{
	const struct node_key *is = &node->is;
	struct label otherwise = {0}, done = {0};

	if (is_constant(is->left) || is_constant(is->right)) {
		bool is_left = is_constant(is->left);
		bool truth = (is_left ? is->left : is->right)->is.number != 0;

		emit_branch(emitter, is->condition, is_left, truth == when ? target : &done,
			    failure);
		emit_branch(emitter, is_left ? is->right : is->left, when, target, failure);
	} else {
		emit_branch(emitter, is->condition, false, &otherwise, failure);
		emit_branch(emitter, is->left, when, target, failure);
		asm_jump(&emitter->out, &done);
		asm_place(&emitter->out, &otherwise);
		emit_branch(emitter, is->right, when, target, failure);
	}
	asm_place(&emitter->out, &done);
}

/* Whether its right operand need not be computed once the left one has settled the truth. */
static bool can_stop_early(const struct node *node)
{
	const struct node_key *is = &node->is;

	return is->kind == NODE_BINARY && !is->right->can_fail &&
	       (is->operation == EXPR_OR || (is->operation == EXPR_AND && node_is_boolean(node)));
}

void emit_branch(struct emitter *emitter, const struct node *node, bool when, struct label *target,
		 struct failure *failure)
{
	const struct node_key *is = &node->is;
	bool is_in_cell = node->cell != NO_CELL;
	struct label done = {0};

	if (!is_in_cell && is->kind == NODE_HOLDS) {
		emit_branch(emitter, is->left, when, target,
			    &(struct failure){.anyhow = when ? &done : target});
	} else if (!is_in_cell && is->kind == NODE_MATCH) {
		branch_on_match(emitter, node, when, target, failure);
	} else if (!is_in_cell && is->kind == NODE_SELECT) {
		branch_on_select(emitter, node, when, target, failure);
	} else if (!is_in_cell && node_is_comparison(node)) {
		branch_on_comparison(emitter, node, when, target, failure);
	} else if (!is_in_cell && can_stop_early(node)) {
		bool settles = is->operation == EXPR_OR;

		emit_branch(emitter, is->left, settles, settles == when ? target : &done, failure);
		emit_branch(emitter, is->right, when, target, failure);
	} else {
		emit_value(emitter, node, failure);
		asm_jump_if(&emitter->out, R0, when ? BPF_JNE : BPF_JEQ, 0, target);
	}
	asm_place(&emitter->out, &done);
}
