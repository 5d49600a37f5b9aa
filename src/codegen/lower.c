#include "codegen/lower.h"

#include "arch/architecture.h"
#include "arch/registers.h"
#include "plan/pattern.h"

enum {
	/* The same at a start and at its end, whatever is kept or shown of the text. */
	DIGEST_LIMIT = 4096
};

static struct node *make(struct lowering *lowering, struct node_key key)
{
	return graph_node(&lowering->graph, key);
}

static struct node *failure(struct lowering *lowering, enum status status)
{
	return make(lowering, (struct node_key){.kind = NODE_FAILURE, .number = status});
}

static struct node *unavailable(struct lowering *lowering)
{
	return failure(lowering, STATUS_UNAVAILABLE);
}

static bool is_at_tail_call(const struct position *position)
{
	return position->exit && position->exit->role == BREAK_TAIL_CALL;
}

static struct node *refuse(struct lowering *lowering, struct error *error)
{
	lowering->error = error_first(lowering->error, error);
	return unavailable(lowering);
}

static struct node *word(struct lowering *lowering, uint64_t index)
{
	return make(lowering, (struct node_key){.kind = NODE_WORD, .number = index});
}

static struct node *register_word(struct lowering *lowering, uint64_t number)
{
	if (lowering->position.is_trampoline || lowering->position.kind == SITE_TRACEPOINT ||
	    lowering->position.kind == SITE_WATCH || !register_name(number))
		return unavailable(lowering);
	return word(lowering, register_offset(number) / WORD_SIZE);
}

static struct node *plus(struct lowering *lowering, struct node *node, uint64_t offset)
{
	if (!offset)
		return node;
	return make(lowering, (struct node_key){.kind = NODE_BINARY,
						.operation = EXPR_ADD,
						.left = node,
						.right = graph_constant(&lowering->graph, offset)});
}

/* Just before a function returns, the registers that a return's values see are those of after. */
static struct node *lower_register_at_exit(struct lowering *lowering, uint64_t number)
{
	struct node *stack = register_word(lowering, arch->registers->stack_pointer);

	if (number == arch->registers->stack_pointer)
		return plus(lowering, stack, arch->return_address_size);
	if (number == arch->registers->instruction_pointer && arch->registers->link != NO_REGISTER)
		return register_word(lowering, arch->registers->link);
	if (number == arch->registers->instruction_pointer)
		return make(lowering,
			    (struct node_key){.kind = NODE_LOAD, .size = WORD_SIZE, .left = stack});
	return is_at_tail_call(&lowering->position) ? failure(lowering, STATUS_TAIL_CALL)
						    : register_word(lowering, number);
}

/* A kprobe, unlike the others, may see the instruction pointer past its breakpoint. */
static struct node *lower_register(struct lowering *lowering, uint64_t number)
{
	const struct position *position = &lowering->position;
	bool is_past = number == arch->registers->instruction_pointer && !position->is_user &&
		       (position->kind != SITE_RETURN || position->exit);

	if (position->exit && !position->is_inlined)
		return lower_register_at_exit(lowering, number);
	return plus(lowering, register_word(lowering, number),
		    is_past ? -(uint64_t)arch->kernel->kprobe_skid : 0);
}

static struct node *lower_argument(struct lowering *lowering, uint64_t index)
{
	if (lowering->position.is_trampoline || lowering->position.kind == SITE_TRACEPOINT)
		return index < WORD_RESULT ? word(lowering, index) : unavailable(lowering);
	if (lowering->position.kind != SITE_ENTRY)
		return unavailable(lowering);
	if (index < arch->registers->argument_count)
		return register_word(lowering, argument_register(index));
	return make(lowering,
		    (struct node_key){
			    .kind = NODE_LOAD,
			    .size = WORD_SIZE,
			    .left = register_word(lowering, arch->registers->stack_pointer),
			    .number = arch->return_address_size +
				      (index - arch->registers->argument_count) * WORD_SIZE,
		    });
}

static struct node *lower_result(struct lowering *lowering)
{
	const struct position *position = &lowering->position;

	if (is_at_tail_call(position))
		return failure(lowering, STATUS_TAIL_CALL);
	if (position->kind != SITE_RETURN || (position->is_inlined && !position->exit->has_result))
		return unavailable(lowering);
	return position->is_trampoline ? word(lowering, WORD_RESULT)
				       : register_word(lowering, arch->registers->result);
}

static struct node *cell_at(struct lowering *lowering, size_t array, uint64_t index)
{
	return make(lowering, (struct node_key){.kind = NODE_CELL,
						.number = array + index * sizeof(struct cell)});
}

static struct node *watched_cell(struct lowering *lowering, uint64_t cell)
{
	return cell_at(lowering, offsetof(struct scratch, written), cell);
}

/* A program can be mapped anywhere, so its addresses are reckoned from the probed instruction. */
static struct node *lower_address(struct lowering *lowering, const struct expr *expr)
{
	const struct position *position = &lowering->position;
	uint64_t address = 0;

	if (!expr->name && position->kind == SITE_WATCH)
		return plus(lowering, watched_cell(lowering, WATCHED_BIAS), expr->number);
	if (!expr->name && position->is_user && position->kind != SITE_RETURN)
		return plus(lowering, register_word(lowering, arch->registers->instruction_pointer),
			    expr->number - position->place->link_address);
	if (!expr->name)
		return unavailable(lowering);

	struct error *error =
		kernel_address(lowering->addresses, plan_module(lowering->plan, expr->image),
			       expr->name, &address);

	return error ? refuse(lowering, error)
		     : graph_constant(&lowering->graph, address + expr->number);
}

static struct node *lower_recall(struct lowering *lowering)
{
	struct position *position = &lowering->position;
	const struct expr *frame = position->frame;

	if (lowering->recall)
		return lowering->recall;
	if (position->kind != SITE_RETURN && !frame)
		return unavailable(lowering);
	/* The frame cannot be found through itself. */
	position->frame = NULL;
	lowering->recall = make(
		lowering, (struct node_key){.kind = NODE_RECALL,
					    .left = frame ? lower(lowering, frame)
							  : graph_constant(&lowering->graph, 0)});
	position->frame = frame;
	return lowering->recall;
}

/* The time up to a tail call is too short. An event can mark it so, but not what is computed from
 * it. */
static struct node *lower_latency(struct lowering *lowering)
{
	return is_at_tail_call(&lowering->position) &&
			       (lowering->plan->aggregation || lowering->needs_whole_latency)
		       ? failure(lowering, STATUS_TAIL_CALL)
		       : lower_recall(lowering);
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

static struct node *lower_at_entry(struct lowering *lowering, const struct expr *value)
{
	const struct position *position = &lowering->position;
	size_t index = 0;

	if (kind_has_arguments(position->kind) ||
	    (position->is_trampoline && depends_only_on_arguments(value)))
		return lower(lowering, value);
	while (index < lowering->entry_values.count &&
	       !expr_equal(lowering->entry_values.items[index], value))
		index++;
	if (index == ABI_ENTRY_VALUES)
		return refuse(lowering,
			      error_new("more than %d values are needed from the function's entry",
					ABI_ENTRY_VALUES));
	if (index == lowering->entry_values.count)
		vector_push(&lowering->graph.arena, &lowering->entry_values, value);
	return make(lowering, (struct node_key){.kind = NODE_SAVED,
						.number = index,
						.left = lower_recall(lowering)});
}

static struct node *lower_load(struct lowering *lowering, const struct expr *load)
{
	uint64_t offset = load->number;
	const struct expr *base = expr_split_offset(load->left, &offset);

	return make(lowering, (struct node_key){.kind = NODE_LOAD,
						.space = load->space,
						.size = load->size,
						.number = offset,
						.left = lower(lowering, base)});
}

static struct node *lower_bits(struct lowering *lowering, const struct expr *bits)
{
	if (bits->size == 0 || bits->size > 64 || bits->number > 64 - bits->size)
		return unavailable(lowering);

	struct node *value = lower(lowering, bits->left);
	bool is_loaded_so = value->is.kind == NODE_LOAD && !bits->is_signed && !bits->number &&
			    bits->size >= 8 * value->is.size;

	if (bits->size == 64 || is_loaded_so)
		return value;
	return make(lowering, (struct node_key){.kind = NODE_BITS,
						.size = bits->size,
						.is_signed = bits->is_signed,
						.number = bits->number,
						.left = value});
}

static struct node *lower_unary(struct lowering *lowering, enum node_kind kind,
				const struct expr *expr)
{
	return make(lowering, (struct node_key){.kind = kind,
						.size = expr->size,
						.left = lower(lowering, expr->left)});
}

static struct node *lower_binary(struct lowering *lowering, const struct expr *expr)
{
	struct node *left = lower(lowering, expr->left), *right = lower(lowering, expr->right);

	return make(lowering, (struct node_key){.kind = NODE_BINARY,
						.operation = expr->kind,
						.is_signed = expr->is_signed,
						.left = left,
						.right = right});
}

static struct node *lower_select(struct lowering *lowering, const struct expr *expr)
{
	struct node *condition = lower(lowering, expr->condition);
	struct node *left = lower(lowering, expr->left), *right = lower(lowering, expr->right);

	return make(lowering, (struct node_key){.kind = NODE_SELECT,
						.condition = condition,
						.left = left,
						.right = right});
}

/* Each string has a byte before it and one after. */
static uint32_t strings_limit(const struct expr *count, uint32_t string_max)
{
	bool is_few = count && count->kind == EXPR_CONSTANT && count->number < ABI_STRINGS_SIZE;

	return (uint32_t)SMALLER((is_few ? count->number : ABI_STRINGS_SIZE) * (string_max + 2),
				 ABI_STRINGS_SIZE);
}

/* The most bytes that the text of a capture can have. */
static uint32_t text_limit(const struct capture *capture, uint32_t string_max)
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
	case CAPTURE_PATH:
	case CAPTURE_DENTRY_PATH:
	case CAPTURE_DESCRIPTOR:
	case CAPTURE_CGROUP:
		return SMALLER(ABI_PATH_SIZE, string_max);
	case CAPTURE_SOCKADDR:
	case CAPTURE_SOCK:
	case CAPTURE_PACKET:
		return ABI_ENDPOINTS_SIZE;
	case CAPTURE_STRINGS:
		return strings_limit(capture->length, string_max);
	case CAPTURE_KEPT:
		return LARGER(string_max, PLAN_MAX_BYTES);
	}
	abort();
}

static struct node *text_node(struct lowering *lowering, const struct capture *capture,
			      uint32_t string_max)
{
	struct graph *graph = &lowering->graph;
	const struct expr *source = capture->source;
	struct node_key key = {.kind = NODE_TEXT,
			       .text = capture->kind,
			       .space = capture->space,
			       .size = capture->size <= UINT16_MAX ? capture->size : 0,
			       .limit = (uint16_t)text_limit(capture, string_max)};

	/* Text with a length of its own is copied as bytes are. */
	if (capture->kind == CAPTURE_STRING && capture->length) {
		key.text = CAPTURE_BYTES;
		source = expr_not_null(&graph->arena, source);
	}
	key.left =
		capture_has_source(key.text) ? lower(lowering, source) : graph_constant(graph, 0);
	if (key.text == CAPTURE_BYTES)
		key.right = capture->length ? lower(lowering, capture->length)
					    : graph_constant(graph, key.size);
	if (key.text == CAPTURE_SOCKADDR || key.text == CAPTURE_STRINGS)
		key.right = capture->length ? lower(lowering, capture->length)
					    : graph_constant(graph, ABI_NO_LENGTH);
	if (key.text == CAPTURE_STRINGS)
		key.number = string_max;
	if (lowering->is_keeping)
		key.limit = (uint16_t)SMALLER(key.limit, LARGER(string_max, PLAN_MAX_BYTES));
	return make(lowering, key);
}

struct node *lower_text(struct lowering *lowering, const struct capture *capture)
{
	return text_node(lowering, capture, lowering->string_max);
}

/* Text that fills its array has no terminator, so the pattern must be shorter than that. */
static const struct plain_text *plain_form(struct lowering *lowering, const struct pattern *pattern,
					   const struct node *text)
{
	size_t room = text->is.text == CAPTURE_COMM ? ABI_COMM_SIZE : PLAIN_TEXT_SIZE;
	struct plain_text plain = {0};
	bool is_prefix;

	if (text->is.text == CAPTURE_STRING && text->is.size)
		room = SMALLER(room, text->is.size);
	if ((text->is.text != CAPTURE_STRING && text->is.text != CAPTURE_COMM) ||
	    !pattern_is_plain(pattern, plain.bytes, room, &is_prefix))
		return NULL;
	plain.length = pattern->last + !is_prefix;
	return plain.length ? arena_copy(&lowering->graph.arena, &plain, sizeof(plain)) : NULL;
}

static struct node *lower_match(struct lowering *lowering, const struct expr *expr)
{
	struct pattern_set *set = lowering->patterns;
	const char *key = arena_printf(&lowering->graph.arena, "%d%s", expr->is_glob, expr->name);
	void **number = table_slot_string(&set->arena, &set->numbers, key);

	if (!*number) {
		struct pattern compiled;

		if (!pattern_compile(expr->name, expr->is_glob, &compiled))
			return refuse(lowering, error_new("cannot match against a pattern of more "
							  "than %d characters",
							  PLAN_MAX_PATTERN));
		*number = arena_new(&set->arena, size_t, set->patterns.count);
		vector_push(&set->arena, &set->patterns, compiled);
	}

	/* The text's address may hold another match, whose pattern would move this one. */
	size_t index = *(const size_t *)*number;
	uint32_t reach = pattern_reach(&set->patterns.items[index],
				       LARGER(lowering->string_max, ABI_PATH_SIZE));
	struct node *text = text_node(lowering, expr->capture, reach);

	return make(lowering,
		    (struct node_key){
			    .kind = NODE_MATCH,
			    .number = index,
			    .left = text,
			    .plain = plain_form(lowering, &set->patterns.items[index], text),
		    });
}

struct node *lower(struct lowering *lowering, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_UNAVAILABLE:
		return unavailable(lowering);
	case EXPR_CONSTANT:
		return graph_constant(&lowering->graph, expr->number);
	case EXPR_REGISTER:
		return lower_register(lowering, expr->number);
	case EXPR_ARGUMENT:
		return lower_argument(lowering, expr->number);
	case EXPR_RETURN_VALUE:
		return lower_result(lowering);
	case EXPR_ADDRESS:
		return lower_address(lowering, expr);
	case EXPR_CPU:
		return make(lowering, (struct node_key){.kind = NODE_CPU});
	case EXPR_CURRENT:
		return make(lowering, (struct node_key){.kind = NODE_CURRENT});
	case EXPR_TASK:
		return make(lowering, (struct node_key){.kind = NODE_TASK, .number = expr->number});
	case EXPR_LATENCY:
		return lower_latency(lowering);
	case EXPR_WRITTEN:
		return watched_cell(lowering, expr->number ? WATCHED_NEW : WATCHED_OLD);
	case EXPR_SINCE_START:
		return cell_at(lowering, offsetof(struct scratch, pairing.latency), 0);
	case EXPR_KEPT:
		return cell_at(lowering, offsetof(struct scratch, pairing.found), expr->number);
	case EXPR_DIGEST:
		return make(lowering, (struct node_key){.kind = NODE_DIGEST,
							.left = text_node(lowering, expr->capture,
									  DIGEST_LIMIT)});
	case EXPR_AT_ENTRY:
		return lower_at_entry(lowering, expr->left);
	case EXPR_LOAD:
		return lower_load(lowering, expr);
	case EXPR_NOT_NULL:
		return lower_unary(lowering, NODE_NOT_NULL, expr);
	case EXPR_BITS:
		return lower_bits(lowering, expr);
	case EXPR_SWAP:
		return lower_unary(lowering, NODE_SWAP, expr);
	case EXPR_ADD:
	case EXPR_SUBTRACT:
	case EXPR_MULTIPLY:
	case EXPR_DIVIDE:
	case EXPR_REMAINDER:
	case EXPR_SHIFT_RIGHT:
	case EXPR_SHIFT_LEFT:
	case EXPR_AND:
	case EXPR_OR:
	case EXPR_XOR:
	case EXPR_EQUAL:
	case EXPR_NOT_EQUAL:
	case EXPR_LESS:
	case EXPR_LESS_EQUAL:
		return lower_binary(lowering, expr);
	case EXPR_SELECT:
		return lower_select(lowering, expr);
	case EXPR_HOLDS:
		return lower_unary(lowering, NODE_HOLDS, expr);
	case EXPR_MATCH:
		return lower_match(lowering, expr);
	}
	abort();
}
