/*
 * Going round the interpreter's loop costs as much as a memory read, so the aim is few steps. One
 * operation takes its operand straight from the context, checks it for null, adds an offset, loads,
 * extracts bits and emits the result: a link of a member chain is one step. Equal steps are made
 * only once, which shares the common start of several chains, and with the filter too.
 *
 * Nothing that is computed has an effect, so both arms of a choice are computed and there are no
 * jumps. A job ends early only at a requirement.
 */
#include "trace/compile.h"

#include "arch/kernel_text.h"
#include "arch/registers.h"
#include "plan/pattern.h"

_Static_assert((int)SPACE_BY_ADDRESS == IN_EITHER && (int)SPACE_KERNEL == IN_KERNEL &&
		       (int)SPACE_USER == IN_USER,
	       "enum space must follow enum memory_space");
_Static_assert(EXPR_LESS_EQUAL - EXPR_ADD == OP_LESS_EQUAL - OP_ADD,
	       "the operations on two numbers must follow enum expr_kind");

static struct step describe(struct compiler *compiler, const struct expr *expr);

void compiler_deinit(struct compiler *compiler)
{
	error_destroy(compiler->error);
	arena_deinit(&compiler->arena);
}

static void fail(struct compiler *compiler, struct error *error)
{
	if (compiler->error)
		error_destroy(error);
	else
		compiler->error = error;
}

static uint32_t append(struct compiler *compiler, struct step step)
{
	vector_push(&compiler->arena, &compiler->steps, step);
	return (uint32_t)compiler->steps.count;
}

/* Gives the number of an equal step, which it makes if there is none. */
static uint32_t share(struct compiler *compiler, struct step step)
{
	if (step.op.code == OP_MOVE && step.left && !step.op.flags && !step.op.number)
		return step.left;

	void **slot = table_slot(&compiler->arena, &compiler->step_numbers, &step, sizeof(step));

	if (!*slot)
		*slot = arena_new(&compiler->arena, uint32_t, append(compiler, step));
	return *(const uint32_t *)*slot;
}

static uint32_t compile(struct compiler *compiler, const struct expr *expr)
{
	return share(compiler, describe(compiler, expr));
}

static struct step constant_step(uint64_t number, enum status status)
{
	return (struct step){.op = {.code = OP_CONSTANT, .number = number, .size = status}};
}

static struct step unavailable_step(void)
{
	return constant_step(0, STATUS_UNAVAILABLE);
}

static struct step move_step(uint32_t from)
{
	return (struct step){.op.code = OP_MOVE, .left = from};
}

static uint8_t register_word(uint64_t number)
{
	return (uint8_t)(register_offset(number) / WORD_SIZE);
}

static struct step register_step(enum op_code code, uint64_t number, uint64_t offset)
{
	return (struct step){.op = {.code = code,
				    .flags = OP_LEFT_IS_WORD,
				    .left = register_word(number),
				    .number = offset}};
}

/* A kprobe, unlike the others, sees the instruction pointer past its breakpoint. */
static uint64_t pointer_correction(const struct vantage *vantage)
{
	return vantage->is_user || vantage->is_return ? 0 : -(uint64_t)BREAKPOINT_SIZE;
}

bool vantage_word(const struct vantage *vantage, const struct expr *expr, uint8_t *word)
{
	bool is_entry_value = expr->kind == EXPR_AT_ENTRY;

	if (is_entry_value)
		expr = expr->left;
	if (vantage->is_trampoline) {
		*word = expr->kind == EXPR_RETURN_VALUE ? WORD_RESULT : (uint8_t)expr->number;
		if (expr->kind == EXPR_RETURN_VALUE)
			return vantage->is_return && !is_entry_value;
		return expr->kind == EXPR_ARGUMENT && expr->number < WORD_RESULT;
	}
	if (is_entry_value && !vantage->is_at_entry)
		return false;
	if (expr->kind == EXPR_RETURN_VALUE && vantage->is_return)
		*word = register_word(REGISTER_RESULT);
	else if (expr->kind == EXPR_ARGUMENT && vantage->is_at_entry &&
		 expr->number < ARGUMENT_REGISTERS)
		*word = register_word(argument_register(expr->number));
	else if (expr->kind == EXPR_REGISTER && register_name(expr->number) &&
		 expr->number != REGISTER_INSTRUCTION_POINTER)
		*word = register_word(expr->number);
	else
		return false;
	return true;
}

/* A step that has `operand` as its left one. */
static struct step step_on(struct compiler *compiler, enum op_code code, const struct expr *operand)
{
	struct step step = {.op.code = code};
	bool takes_offset = code <= OP_SYMBOL;

	while (takes_offset && operand->kind == EXPR_ADD && operand->right->kind == EXPR_CONSTANT) {
		step.op.number += operand->right->number;
		operand = operand->left;
	}
	if (operand->kind == EXPR_NOT_NULL) {
		step.op.flags |= OP_LEFT_NOT_NULL;
		operand = operand->left;
	}
	if (vantage_word(&compiler->vantage, operand, &step.op.left)) {
		step.op.flags |= OP_LEFT_IS_WORD;
	} else {
		step.op.left = 0;
		step.left = compile(compiler, operand);
	}
	return step;
}

static struct step with_shifts(struct compiler *compiler, struct step step, uint32_t first_bit,
			       uint32_t bits, bool is_signed)
{
	bool is_loaded_so = step.op.code == OP_LOAD && !(step.op.flags & OP_SHIFTS) && !is_signed &&
			    first_bit == 0 && bits >= 8U * step.op.size;

	if (bits == 64 || is_loaded_so)
		return step;
	if (bits == 0 || bits > 64 || first_bit > 64 - bits)
		return unavailable_step();
	if ((step.op.flags & OP_SHIFTS) || table_get(&compiler->step_numbers, &step, sizeof(step)))
		step = move_step(share(compiler, step));
	step.op.flags |= OP_SHIFTS | (is_signed ? OP_SHIFTS_SIGNED : 0);
	step.op.shift_left = (uint8_t)(64 - first_bit - bits);
	step.op.shift_right = (uint8_t)(64 - bits);
	return step;
}

static struct step describe_argument(const struct vantage *vantage, uint64_t index)
{
	if (vantage->is_trampoline || !vantage->is_at_entry)
		return unavailable_step();

	struct step step =
		register_step(OP_LOAD, REGISTER_STACK_POINTER,
			      STACK_ARGUMENTS_OFFSET + (index - ARGUMENT_REGISTERS) * WORD_SIZE);

	step.op.size = WORD_SIZE;
	return step;
}

static struct step describe_address(struct compiler *compiler, const struct expr *expr)
{
	const struct vantage *vantage = &compiler->vantage;
	uint64_t address = 0;

	if (!expr->name && vantage->is_user && !vantage->is_return)
		return register_step(OP_MOVE, REGISTER_INSTRUCTION_POINTER,
				     expr->number - vantage->place->link_address);
	if (!expr->name)
		return unavailable_step();
	fail(compiler, images_address(compiler->images, expr->image, expr->name, &address));
	return constant_step(address + expr->number, STATUS_OK);
}

static struct step describe_recall(struct compiler *compiler)
{
	const struct vantage *vantage = &compiler->vantage;

	if (!vantage->is_return && !vantage->frame)
		return unavailable_step();
	compiler->recalls = true;
	if (vantage->is_return)
		return (struct step){.op.code = OP_RECALL};

	/* The frame cannot be found through itself. */
	const struct expr *frame = vantage->frame;

	compiler->vantage.frame = NULL;

	struct step step = step_on(compiler, OP_RECALL, frame);

	compiler->vantage.frame = frame;
	return step;
}

/* fexit still has the arguments as they were, so what depends on them alone needs no saving. */
static bool depends_only_on_arguments(const struct expr *expr)
{
	static const enum expr_kind others[] = {EXPR_LOAD, EXPR_CPU, EXPR_MATCH, EXPR_RETURN_VALUE,
						EXPR_LATENCY};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (expr_contains(expr, others[i]))
			return false;
	}
	return true;
}

static struct step describe_at_entry(struct compiler *compiler, const struct expr *value)
{
	const struct vantage *vantage = &compiler->vantage;

	if (vantage->is_at_entry || (vantage->is_trampoline && depends_only_on_arguments(value)))
		return describe(compiler, value);

	uint32_t recall = share(compiler, describe_recall(compiler));
	size_t index = 0;

	while (index < compiler->entry_values.count &&
	       !expr_equal(compiler->entry_values.items[index], value))
		index++;
	if (index == ABI_ENTRY_VALUES) {
		fail(compiler, error_new("more than %d values are needed from the function's entry",
					 ABI_ENTRY_VALUES));
		return unavailable_step();
	}
	if (index == compiler->entry_values.count)
		vector_push(&compiler->arena, &compiler->entry_values, value);
	return (struct step){.op = {.code = OP_ENTRY, .size = (uint16_t)index}, .left = recall};
}

/* The most bytes that a capture's item holds. */
static uint32_t capture_limit(const struct capture *capture, uint32_t string_max)
{
	switch (capture->kind) {
	case CAPTURE_NUMBER:
		return WORD_SIZE;
	case CAPTURE_BYTES:
		return SMALLER(capture->size, PLAN_MAX_BYTES);
	case CAPTURE_STRING:
		return capture->size ? SMALLER(capture->size, string_max) : string_max;
	case CAPTURE_COMM:
		return SMALLER(ABI_COMM_SIZE, string_max);
	case CAPTURE_SYMBOL:
		return SMALLER(ABI_SYMBOL_SIZE, string_max);
	default:
		return SMALLER(ABI_PATH_SIZE, string_max);
	}
}

static struct step describe_text(struct compiler *compiler, const struct capture *capture,
				 uint32_t string_max)
{
	static const enum op_code codes[] = {
		[CAPTURE_BYTES] = OP_BYTES,   [CAPTURE_STRING] = OP_STRING,
		[CAPTURE_PATH] = OP_PATH,     [CAPTURE_DENTRY_PATH] = OP_DENTRY_PATH,
		[CAPTURE_SYMBOL] = OP_SYMBOL,
	};
	bool is_counted = capture->length &&
			  (capture->kind == CAPTURE_STRING || capture->kind == CAPTURE_BYTES);
	struct step step = {.op.code = OP_COMM};

	if (is_counted && capture->kind == CAPTURE_STRING)
		step = step_on(compiler, OP_BYTES,
			       expr_not_null(&compiler->arena, capture->source));
	else if (capture->kind != CAPTURE_COMM)
		step = step_on(compiler, codes[capture->kind], capture->source);
	if (is_counted)
		step.right = compile(compiler, capture->length);
	step.op.space = capture->space;
	step.op.size = capture->size <= UINT16_MAX ? (uint16_t)capture->size : 0;
	step.op.limit = (uint16_t)capture_limit(capture, string_max);
	return step;
}

/* The text is left at the end of the record, so its two steps stand together and are not shared. */
static struct step describe_match(struct compiler *compiler, const struct expr *expr)
{
	struct code *code = compiler->code;
	struct pattern pattern;

	if (expr->capture->kind == CAPTURE_NUMBER ||
	    !pattern_compile(expr->name, expr->is_glob, &pattern)) {
		fail(compiler,
		     error_new("cannot match against a pattern of more than %d characters",
			       PLAN_MAX_PATTERN));
		return unavailable_step();
	}

	const char *key = arena_printf(&compiler->arena, "%d%s", expr->is_glob, expr->name);
	void **slot = table_slot_string(&code->arena, &code->pattern_numbers, key);

	if (!*slot) {
		*slot = arena_new(&code->arena, size_t, code->patterns.count);
		vector_push(&code->arena, &code->patterns, pattern);
	}

	uint32_t limit = pattern_reach(&pattern, LARGER(compiler->string_max, ABI_PATH_SIZE));
	uint32_t text = append(compiler, describe_text(compiler, expr->capture, limit));

	return move_step(
		append(compiler, (struct step){
					 .op = {.code = OP_MATCH, .number = *(size_t *)*slot},
					 .left = text,
				 }));
}

static struct step describe_binary(struct compiler *compiler, const struct expr *expr)
{
	bool has_number = expr->right->kind == EXPR_CONSTANT;

	if (expr->kind == EXPR_ADD && has_number)
		return step_on(compiler, OP_MOVE, expr);

	struct step step = step_on(compiler, OP_ADD + (expr->kind - EXPR_ADD), expr->left);

	if (expr->is_signed)
		step.op.flags |= OP_SIGNED;
	if (has_number) {
		step.op.flags |= OP_RIGHT_IS_NUMBER;
		step.op.number = expr->right->number;
	} else {
		step.right = compile(compiler, expr->right);
	}
	return step;
}

/* Compiles the operands of `expr`, and gives the step that would finish it. */
static struct step describe(struct compiler *compiler, const struct expr *expr)
{
	const struct vantage *vantage = &compiler->vantage;
	struct step step;
	uint8_t word;

	if (vantage_word(vantage, expr, &word))
		return step_on(compiler, OP_MOVE, expr);
	switch (expr->kind) {
	case EXPR_UNAVAILABLE:
	case EXPR_RETURN_VALUE:
		return unavailable_step();
	case EXPR_CONSTANT:
		return constant_step(expr->number, STATUS_OK);
	case EXPR_REGISTER:
		if (vantage->is_trampoline || expr->number != REGISTER_INSTRUCTION_POINTER)
			return unavailable_step();
		return register_step(OP_MOVE, expr->number, pointer_correction(vantage));
	case EXPR_ARGUMENT:
		return describe_argument(vantage, expr->number);
	case EXPR_ADDRESS:
		return describe_address(compiler, expr);
	case EXPR_CPU:
		return (struct step){.op.code = OP_CPU};
	case EXPR_CURRENT:
		return (struct step){.op.code = OP_CURRENT};
	case EXPR_LATENCY:
		return describe_recall(compiler);
	case EXPR_AT_ENTRY:
		return describe_at_entry(compiler, expr->left);
	case EXPR_LOAD:
		step = step_on(compiler, OP_LOAD, expr->left);
		step.op.number += expr->number;
		step.op.size = (uint16_t)expr->size;
		step.op.space = expr->space;
		return step;
	case EXPR_NOT_NULL:
		return step_on(compiler, OP_MOVE, expr);
	case EXPR_BITS:
		return with_shifts(compiler, describe(compiler, expr->left), (uint32_t)expr->number,
				   expr->size, expr->is_signed);
	case EXPR_SWAP:
		return with_shifts(compiler, step_on(compiler, OP_SWAP, expr->left),
				   64 - 8 * expr->size, 8 * expr->size, false);
	case EXPR_SELECT:
		step = step_on(compiler, OP_SELECT, expr->condition);
		step.right = compile(compiler, expr->left);
		step.third = compile(compiler, expr->right);
		return step;
	case EXPR_HOLDS:
		return step_on(compiler, OP_HOLDS, expr->left);
	case EXPR_MATCH:
		return describe_match(compiler, expr);
	default:
		return describe_binary(compiler, expr);
	}
}

/* Has the step that makes a number also use it, if no other has come since. */
static void use(struct compiler *compiler, uint32_t number, enum op_flag flag)
{
	if (number != compiler->steps.count ||
	    (compiler->steps.items[number - 1].op.flags & (OP_EMIT | OP_REQUIRE)))
		number = append(compiler, move_step(number));
	compiler->steps.items[number - 1].op.flags |= flag;
}

void compile_requirement(struct compiler *compiler, const struct expr *condition)
{
	use(compiler, compile(compiler, condition), OP_REQUIRE);
}

void compile_admission(struct compiler *compiler)
{
	append(compiler, (struct step){.op = {.code = OP_ADMIT, .flags = OP_REQUIRE}});
}

void compile_capture(struct compiler *compiler, const struct capture *capture)
{
	if (capture->kind == CAPTURE_NUMBER)
		use(compiler, compile(compiler, capture->source), OP_EMIT);
	else
		use(compiler,
		    append(compiler, describe_text(compiler, capture, compiler->string_max)),
		    OP_EMIT);
}

void compile_bucket(struct compiler *compiler, const struct expr *value, bool is_signed)
{
	struct step step = step_on(compiler, OP_BUCKET, value);

	step.op.flags |= OP_EMIT | (is_signed ? OP_SIGNED : 0);
	append(compiler, step);
}

void compile_save(struct compiler *compiler, const struct expr *value, uint32_t index)
{
	struct step step = step_on(compiler, OP_SAVE, value);

	step.op.size = (uint16_t)index;
	append(compiler, step);
}

/* A step's cell is free again after the last step that reads it. */
static struct error *assign_cells(struct compiler *compiler)
{
	size_t count = compiler->steps.count;
	uint32_t *last_use = arena_alloc(&compiler->arena, count + 1, sizeof(*last_use));
	uint8_t *cells = arena_alloc(&compiler->arena, count + 1, sizeof(*cells));
	uint32_t held_until[ABI_CELLS] = {0};

	for (uint32_t number = 1; number <= count; number++) {
		const struct step *step = &compiler->steps.items[number - 1];

		last_use[step->left] = last_use[step->right] = last_use[step->third] = number;
	}
	for (uint32_t number = 1; number <= count; number++) {
		struct step *step = &compiler->steps.items[number - 1];
		size_t cell = 1;

		while (cell < ABI_CELLS && held_until[cell] > number)
			cell++;
		if (cell == ABI_CELLS)
			return error_new("its values need more than %d partial results at once",
					 ABI_CELLS - 1);
		held_until[cell] = last_use[number];
		step->op.target = cells[number] = (uint8_t)cell;
		if (step->left)
			step->op.left = cells[step->left];
		step->op.right = cells[step->right];
		step->op.third = cells[step->third];
	}
	return NULL;
}

struct error *compile_finish(struct compiler *compiler, struct job *job)
{
	struct code *code = compiler->code;
	struct error *error = compiler->error;

	compiler->error = NULL;
	TRY(error);
	TRY(assign_cells(compiler));
	job->first_op = (uint32_t)code->ops.count;
	job->op_count = (uint32_t)compiler->steps.count;
	vector_for_each(step, &compiler->steps)
		vector_push(&code->arena, &code->ops, step->op);
	return NULL;
}
