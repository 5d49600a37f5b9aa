/* A register is followed back to the instructions that set it, which then name its value. */
#include "dwarf/accesses.h"

#include "arch/architecture.h"
#include "arch/machine.h"
#include "dwarf/uses.h"

enum {
	MAX_STEPS_BACK = 12
};

struct accesses {
	machine_code steps;
	const struct memory_access **of_node; /* NULL until it is asked for */
};

struct setter_search {
	struct body *body;
	uint32_t number, node;
	const struct machine_step *step; /* the last that was found, in that node */
	bool has_several;
	uint64_t id; /* of the set of setters, whatever their order */
};

/* Just before a step, or after all those of the node if `step` is past them. */
struct moment {
	struct body *body;
	uint32_t node, steps_back;
	const struct machine_step *step;
};

static struct accesses *accesses_of(struct body *body)
{
	struct arena *arena = &body_info(body)->arena;

	if (!body->accesses)
		body->accesses = arena_new(arena, struct accesses, body_decode_steps(body, arena),
					   arena_alloc(arena, body_graph(body)->count,
						       sizeof(struct memory_access *)));
	return body->accesses;
}

static uint64_t mix(uint64_t id, uint64_t more)
{
	id = (id + more + 1) * UINT64_C(0x9e3779b97f4a7c15);
	return id ^ id >> 32;
}

static struct based_address moved_by(struct based_address address, uint64_t distance)
{
	address.offset += distance;
	return address;
}

static struct based_address loaded_from(struct based_address address)
{
	return (struct based_address){
		mix(mix(address.id, address.kind), address.offset), 0,
		.kind = address.kind == BASE_NONE || address.kind == BASE_COMPUTED ? address.kind
										   : BASE_LOADED};
}

const struct machine_step *body_first_step(struct body *body, uint32_t node)
{
	return machine_step_at(&accesses_of(body)->steps,
			       body_graph(body)->nodes[node].instruction.address);
}

static const struct machine_step *end_of_steps(struct body *body, uint32_t node)
{
	return machine_steps_end(&accesses_of(body)->steps, body_first_step(body, node),
				 body_graph(body)->nodes[node].instruction.size);
}

static bool sets_register(const struct machine_step *step, uint32_t number)
{
	if (step->operation == MACHINE_CALL)
		return number == arch->registers->result;
	return step->spoiled >> number & 1 ||
	       (step->to.kind == MACHINE_REGISTER && step->to.base == number &&
		(machine_sets_destination(step) || step->operation == MACHINE_POP));
}

/* The last of the node's steps before the moment that sets the register, or NULL. */
static const struct machine_step *setter_within(struct moment moment, uint32_t number)
{
	for (const struct machine_step *first = body_first_step(moment.body, moment.node);
	     first && moment.step > first;) {
		if (sets_register(--moment.step, number))
			return moment.step;
	}
	return NULL;
}

/* On arm64, each of the paths that meet may have loaded the same page's address. */
static bool sets_same_constant(const struct machine_step *a, const struct machine_step *b)
{
	return a->operation == b->operation && a->from.kind == b->from.kind &&
	       a->from.number == b->from.number &&
	       ((a->operation == MACHINE_MOVE && a->from.kind == MACHINE_NUMBER) ||
		(a->operation == MACHINE_ADDRESS && a->from.kind == MACHINE_FIXED));
}

static enum search_step find_setter(uint32_t before, uint32_t node, void *context)
{
	struct setter_search *search = context;

	(void)node;
	if (!(body_uses(search->body)[before].written >> search->number & 1) &&
	    !body_graph(search->body)->nodes[before].instruction.is_call)
		return SEARCH_ON;

	const struct machine_step *step = setter_within(
		(struct moment){search->body, before, .step = end_of_steps(search->body, before)},
		search->number);

	if (!step)
		return SEARCH_ON;
	search->has_several |=
		search->step && search->step != step && !sets_same_constant(search->step, step);
	search->step = step;
	search->node = before;
	search->id = LARGER(search->id, mix(before, search->number));
	return SEARCH_NO_FURTHER;
}

static struct based_address in_register(struct moment moment, uint32_t number);

static struct based_address address_of(struct moment moment, const struct machine_operand *operand)
{
	const bool is_indexed = operand->kind == MACHINE_INDEXED;
	struct based_address base = {.kind = BASE_FIXED};

	if (operand->kind == MACHINE_IN_SEGMENT)
		base.kind = BASE_COMPUTED;
	else if (operand->kind != MACHINE_FIXED &&
		 !(is_indexed && operand->base == arch->registers->instruction_pointer))
		base = in_register(moment, operand->base);
	base.is_indexed |= is_indexed;
	return moved_by(base, (uint64_t)operand->number);
}

struct spill_search {
	struct body *body;
	int64_t place;
	uint32_t node; /* the only one that writes there last, or NO_FLOW_NODE */
};

static enum search_step find_spill(uint32_t before, uint32_t node, void *context)
{
	struct spill_search *search = context;
	const struct instruction_use *use = &body_uses(search->body)[before];

	(void)node;
	if (use->frame_use != FRAME_WRITTEN || !use_touches(use, search->place, WORD_SIZE))
		return SEARCH_ON;
	if (search->node != NO_FLOW_NODE && search->node != before)
		return SEARCH_FOUND;
	search->node = before;
	return SEARCH_NO_FURTHER;
}

/* A word in the frame is the same as the register that has been spilled there. */
static struct based_address in_word(struct moment moment, struct based_address at)
{
	struct body *body = moment.body;
	struct spill_search search = {body, (int64_t)at.offset, NO_FLOW_NODE};

	if (at.kind != BASE_FRAME || at.is_indexed || ++moment.steps_back > MAX_STEPS_BACK ||
	    body_search_back(body, body_graph(body)->nodes[moment.node].instruction.address,
			     find_spill, &search) &
		    (SEARCH_HAS_FOUND | SEARCH_HAS_REACHED_ENTRY) ||
	    search.node == NO_FLOW_NODE || body_takes_address(body, search.place))
		return loaded_from(at);
	moment.node = search.node;

	const struct machine_step *end = end_of_steps(body, moment.node);

	for (moment.step = body_first_step(body, moment.node); moment.step != end; moment.step++) {
		const struct machine_step *step = moment.step;

		if (step->operation == MACHINE_MOVE && step->from.kind == MACHINE_REGISTER &&
		    step->to.kind == MACHINE_MEMORY && step->to.size == WORD_SIZE &&
		    address_of(moment, &step->to).offset == at.offset)
			return in_register(moment, step->from.base);
	}
	return loaded_from(at);
}

static bool is_memory(const struct machine_operand *operand)
{
	return operand->kind >= MACHINE_MEMORY;
}

static struct based_address result_of(struct moment moment, uint32_t number)
{
	const struct machine_step *step = moment.step;
	const struct machine_operand *from = &step->from;
	const struct based_address own = {mix(step->address, number), 0, .kind = BASE_COMPUTED};

	if (step->operation == MACHINE_MOVE && from->kind == MACHINE_NUMBER)
		return (struct based_address){0, (uint64_t)from->number, .kind = BASE_FIXED};
	if (++moment.steps_back > MAX_STEPS_BACK || step->to.size != WORD_SIZE)
		return own;
	if (step->operation == MACHINE_ADDRESS && is_memory(from))
		return address_of(moment, from);
	if (step->operation == MACHINE_MOVE && from->size == WORD_SIZE && is_memory(from))
		return in_word(moment, address_of(moment, from));
	if (step->operation == MACHINE_MOVE && from->kind == MACHINE_REGISTER)
		return in_register(moment, from->base);
	if (step->operation == MACHINE_ADD && from->kind == MACHINE_NUMBER)
		return moved_by(in_register(moment, number), (uint64_t)from->number);
	return own;
}

static struct based_address in_register(struct moment moment, uint32_t number)
{
	struct body *body = moment.body;
	struct setter_search search = {body, .number = number};
	const int64_t place = use_place(&body_uses(body)[moment.node], number, 0);

	if (place != UNKNOWN_PLACE)
		return (struct based_address){0, (uint64_t)place, .kind = BASE_FRAME};
	moment.step = setter_within(moment, number);
	if (moment.step)
		return result_of(moment, number);

	const bool may_be_passed =
		body_search_back(body, body_graph(body)->nodes[moment.node].instruction.address,
				 find_setter, &search) &
		SEARCH_HAS_REACHED_ENTRY;

	if (!search.step)
		return (struct based_address){number, 0, .kind = BASE_PASSED};
	if (search.has_several || may_be_passed)
		return (struct based_address){mix(search.id, may_be_passed), 0,
					      .kind = BASE_COMPUTED};
	moment.node = search.node;
	moment.step = search.step;
	return result_of(moment, number);
}

/* A pair of registers is moved in two steps, whose places lie side by side. */
static void note_access(struct memory_access *access, struct moment moment)
{
	const struct machine_step *step = moment.step;
	const struct machine_operand *memory = is_memory(&step->to) ? &step->to : &step->from;
	const bool is_plain_store = step->from.kind == MACHINE_UNTRACKED && step->from.size;

	if (!is_memory(memory) || step->operation == MACHINE_ADDRESS ||
	    step->operation == MACHINE_NOTHING)
		return;

	const struct based_address at = address_of(moment, memory);

	if (!access->size || (int64_t)(at.offset - access->at.offset) < 0)
		access->at = at;
	access->size += memory->size;
	access->writes = memory == &step->to &&
			 (machine_sets_destination(step) || step->operation == MACHINE_OTHER);
	access->reads = !access->writes || (step->operation != MACHINE_MOVE &&
					    step->operation != MACHINE_SET_IF && !is_plain_store);
	if (!step->counter)
		return;

	const struct based_address count = in_register(moment, step->counter);

	access->reads = false;
	if (count.kind == BASE_FIXED)
		access->size *= (uint32_t)count.offset;
	else
		access->at.is_indexed = true;
}

const struct memory_access *body_access(struct body *body, uint32_t node)
{
	const struct memory_access **known = &accesses_of(body)->of_node[node];

	if (*known)
		return *known;

	struct memory_access *access = arena_alloc(&body_info(body)->arena, 1, sizeof(*access));
	const struct machine_step *end = end_of_steps(body, node);

	for (const struct machine_step *step = body_first_step(body, node); step != end; step++)
		note_access(access, (struct moment){body, node, .step = step});
	return *known = access;
}

struct based_address body_rebased_address(struct body *body, uint32_t node, const struct expr *expr,
					  base_changer *change, const void *context)
{
	uint64_t offset = 0;
	struct based_address base = {0};

	expr = expr_split_offset(expr, &offset);
	if (expr->kind == EXPR_NOT_NULL)
		return moved_by(body_rebased_address(body, node, expr->left, change, context),
				offset);

	const struct moment moment = {body, node, .step = body_first_step(body, node)};
	const bool is_word = expr->kind == EXPR_LOAD && expr->size == WORD_SIZE;
	const struct based_address slot = is_word && !expr_contains(expr->left, EXPR_LOAD)
						  ? body_based_address(body, node, expr->left)
						  : base;

	if (is_word && slot.kind != BASE_FRAME)
		return moved_by(loaded_from(moved_by(body_rebased_address(body, node, expr->left,
									  change, context),
						     expr->number)),
				offset);
	if (is_word)
		base = in_word(moment, moved_by(slot, expr->number));
	else if (expr->kind == EXPR_ADDRESS)
		base = (struct based_address){0, expr->number, .kind = BASE_FIXED};
	else if (expr->kind == EXPR_REGISTER)
		base = in_register(moment, (uint32_t)expr->number);
	else if (expr->kind == EXPR_AT_ENTRY && expr->left->kind == EXPR_REGISTER)
		base = (struct based_address){expr->left->number, 0, .kind = BASE_PASSED};
	return moved_by(change ? change(base, context) : base, offset);
}

struct based_address body_based_address(struct body *body, uint32_t node, const struct expr *expr)
{
	return body_rebased_address(body, node, expr, NULL, NULL);
}
