/*
 * Call frame information places either the stack pointer or the frame pointer, and code uses both.
 * So the two are followed from the entry.
 */
#include "dwarf/uses.h"

#include "arch/architecture.h"
#include "arch/machine.h"
#include "dwarf/statements.h"

/* The place that each register points at, while the steps of one instruction run. */
struct pointers {
	int64_t in[MACHINE_REGISTERS];
};

static int64_t moved(int64_t place, int64_t distance)
{
	return place == UNKNOWN_PLACE || distance != (int32_t)distance ? UNKNOWN_PLACE
								       : place + distance;
}

int64_t use_place(const struct instruction_use *use, uint64_t base, int64_t offset)
{
	if (base == arch->registers->stack_pointer)
		return moved(use->stack_pointer, offset);
	return base == arch->registers->frame_pointer ? moved(use->frame_pointer, offset)
						      : UNKNOWN_PLACE;
}

bool use_touches(const struct instruction_use *use, int64_t place, uint64_t size)
{
	if (use->frame_use == FRAME_UNUSED || use->frame_use == FRAME_UNKNOWN)
		return use->frame_use == FRAME_UNKNOWN;
	return use->place < place + (int64_t)size &&
	       (use->frame_use == FRAME_ADDRESSED || place < use->place + use->size);
}

/* A decoder's temporary register has none. */
static uint32_t bit_of(const struct machine_operand *operand)
{
	return (uint32_t)(UINT64_C(1) << operand->base);
}

static bool is_copied(const struct machine_operand *source)
{
	return source->kind == MACHINE_REGISTER ? bit_of(source) != 0
						: source->kind != MACHINE_NUMBER;
}

/* A pair of registers is moved in two steps, whose places lie side by side. */
static void note_frame(struct instruction_use *use, enum frame_use kind, int64_t place,
		       uint8_t size)
{
	if (place == UNKNOWN_PLACE)
		return;
	use->place = use->size ? SMALLER(use->place, place) : place;
	use->size += size;
	use->frame_use = (uint8_t)kind;
}

static void note_operand(struct instruction_use *use, const struct machine_operand *operand,
			 enum frame_use kind)
{
	const bool is_indexed = operand->kind == MACHINE_INDEXED;

	if (operand->kind != MACHINE_MEMORY && !is_indexed)
		return;
	use->read |= bit_of(operand);
	if (kind != FRAME_UNUSED)
		use->bases |= is_indexed ? UINT32_MAX : bit_of(operand);
	if (is_indexed)
		use->may_read = UINT32_MAX;
	note_frame(use, is_indexed ? FRAME_ADDRESSED : kind,
		   use_place(use, operand->base, operand->number), operand->size);
	if (operand->base == arch->registers->stack_pointer &&
	    use->stack_pointer == UNKNOWN_PLACE && use->frame_pointer == UNKNOWN_PLACE)
		use->frame_use = FRAME_UNKNOWN;
}

static int64_t result_of(const struct machine_step *step, const struct pointers *pointers)
{
	const struct machine_operand *from = &step->from;

	if (step->operation == MACHINE_MOVE && from->kind == MACHINE_REGISTER)
		return pointers->in[from->base];
	if (step->operation == MACHINE_ADDRESS && from->kind == MACHINE_MEMORY)
		return moved(pointers->in[from->base], from->number);
	if ((step->operation != MACHINE_ADD && step->operation != MACHINE_SUBTRACT) ||
	    from->kind != MACHINE_NUMBER)
		return UNKNOWN_PLACE;
	return moved(pointers->in[step->to.base],
		     step->operation == MACHINE_ADD ? from->number : -from->number);
}

static void note_step(struct instruction_use *use, const struct machine_step *step,
		      struct pointers *pointers)
{
	const enum machine_operation operation = step->operation;
	const bool is_move = operation == MACHINE_MOVE || operation == MACHINE_MOVE_SIGNED;
	const bool replaces = is_move || operation == MACHINE_ADDRESS || operation == MACHINE_POP;
	const uint32_t to = step->to.kind == MACHINE_REGISTER ? bit_of(&step->to) : 0;
	int64_t *stack = &pointers->in[arch->registers->stack_pointer];

	if (operation == MACHINE_NOTHING)
		return;
	use->read |= (step->from.kind == MACHINE_REGISTER ? bit_of(&step->from) : 0) |
		     (replaces ? 0 : to);
	note_operand(use, &step->to,
		     machine_sets_destination(step) || operation == MACHINE_OTHER ? FRAME_WRITTEN
										  : FRAME_READ);
	note_operand(use, &step->from, operation == MACHINE_ADDRESS ? FRAME_UNUSED : FRAME_READ);
	if (operation == MACHINE_PUSH || operation == MACHINE_POP)
		*stack = moved(*stack, operation == MACHINE_POP ? WORD_SIZE : -WORD_SIZE);
	if (step->to.kind == MACHINE_REGISTER &&
	    (machine_sets_destination(step) || operation == MACHINE_POP)) {
		pointers->in[step->to.base] = result_of(step, pointers);
		use->written |= to;
		use->set |= operation == MACHINE_POP ? 0 : to;
		use->set_size = is_move && is_copied(&step->from) ? step->from.size : 0;
	}
	for (uint64_t left = step->spoiled; left; left &= left - 1)
		pointers->in[__builtin_ctzll(left)] = UNKNOWN_PLACE;
	use->written |= (uint32_t)step->spoiled;
	if (__builtin_popcountll(step->spoiled) == 1)
		use->set |= (uint32_t)step->spoiled;
	if (operation == MACHINE_OTHER || operation == MACHINE_CALL)
		use->may_read = UINT32_MAX;
	if (operation == MACHINE_OTHER && !step->to.size && !step->spoiled)
		use->frame_use = FRAME_UNKNOWN;
}

/* On x86-64 the register is a frame pointer only if it points at its own saved value. */
static bool is_frame_record(int64_t place)
{
	return arch->registers->link != NO_REGISTER || place == -2L * WORD_SIZE;
}

/* Fills in a use that has only its two pointers, and gives those that the instruction leaves. */
static struct instruction_use describe(const machine_code *steps,
				       const struct decoded_instruction *instruction,
				       struct instruction_use *use)
{
	const uint32_t stack = arch->registers->stack_pointer,
		       frame = arch->registers->frame_pointer;
	const struct machine_step *step = machine_step_at(steps, instruction->address);
	struct pointers pointers;

	for (uint32_t i = 0; i < MACHINE_REGISTERS; i++)
		pointers.in[i] = use_place(use, i, 0);
	if (!step && instruction->flow != FLOW_PADDING) {
		use->frame_use = FRAME_UNKNOWN;
		use->written = use->may_read = use->bases = UINT32_MAX;
	}
	for (const struct machine_step *end = machine_steps_end(steps, step, instruction->size);
	     step && step != end; step++)
		note_step(use, step, &pointers);
	use->may_read |= use->read;
	for (uint32_t i = 0; i < arch->registers->instruction_pointer; i++) {
		if (i != stack && (i != frame || !is_frame_record(pointers.in[i])))
			note_frame(use, FRAME_ADDRESSED, pointers.in[i], 0);
	}
	return (struct instruction_use){pointers.in[stack],
					.frame_pointer = is_frame_record(pointers.in[frame])
								 ? pointers.in[frame]
								 : UNKNOWN_PLACE};
}

static int compare_steps(const void *left, const void *right)
{
	const struct machine_step *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

machine_code body_decode_steps(struct body *body, struct arena *arena)
{
	machine_code steps = {0};

	vector_for_each(range, &body_root(body)->ranges) {
		size_t size;
		const uint8_t *code = binary_bytes_at(body_info(body)->binary, range->start, &size);

		if (code)
			arch->code->decode_steps(code, SMALLER(size, range->end - range->start),
						 range->start, arena, &steps);
	}
	vector_sort(&steps, compare_steps);
	return steps;
}

/* Whether a path has, unlike the one that came to the instruction first. */
static bool has_passed_alloca(const struct instruction_use *state,
			      const struct instruction_use *first)
{
	return state->stack_pointer == UNKNOWN_PLACE && first->stack_pointer != UNKNOWN_PLACE &&
	       state->frame_pointer != UNKNOWN_PLACE &&
	       state->frame_pointer == first->frame_pointer;
}

/* A path that goes on past a call may be false, as the call may never return; so jumps go first. */
static void follow_paths(struct body *body, const machine_code *steps, uint32_t entry, bool *seen)
{
	const struct flow_graph *graph = body_graph(body);
	CLEANUP_ARENA struct arena scratch = {0};
	VECTOR(struct path {
		uint32_t node;
		struct instruction_use state;
	}) paths[2] = {0};

	vector_push(&scratch, &paths[0],
		    (struct path){
			    entry,
			    {-(int64_t)arch->return_address_size, .frame_pointer = UNKNOWN_PLACE}});
	while (paths[0].count || paths[1].count) {
		__typeof__(paths[0]) *first = &paths[!paths[0].count];
		const struct path path = first->items[--first->count];

		if (path.node == NO_FLOW_NODE ||
		    (seen[path.node] && !has_passed_alloca(&path.state, &body->uses[path.node])))
			continue;
		const struct decoded_instruction *instruction =
			&graph->nodes[path.node].instruction;

		seen[path.node] = true;
		body->uses[path.node] = path.state;
		const struct instruction_use after =
			describe(steps, instruction, &body->uses[path.node]);

		vector_push(&scratch, &paths[0],
			    (struct path){graph_node_at(graph, instruction->target), after});
		if (path.node + 1 < graph->count && (graph->nodes[path.node + 1].follows_previous ||
						     graph->nodes[path.node + 1].resumes_trap))
			vector_push(&scratch, &paths[instruction->is_call],
				    (struct path){path.node + 1, after});
	}
}

const struct instruction_use *body_uses(struct body *body)
{
	if (body->uses)
		return body->uses;

	const struct flow_graph *graph = body_graph(body);
	const uint32_t entry = graph_node_at(graph, body_root(body)->instance.entry);
	CLEANUP_ARENA struct arena scratch = {0};
	const machine_code steps = body_decode_steps(body, &scratch);
	bool *seen = arena_alloc(&scratch, graph->count, sizeof(*seen));

	body->uses = arena_alloc(&body_info(body)->arena, graph->count, sizeof(*body->uses));
	follow_paths(body, &steps, entry, seen);
	for (uint32_t i = 0; i < graph->count; i++) {
		if (seen[i])
			continue;
		body->uses[i].stack_pointer = body->uses[i].frame_pointer = UNKNOWN_PLACE;
		describe(&steps, &graph->nodes[i].instruction, &body->uses[i]);
		if (body->uses[i].read >> arch->registers->stack_pointer & 1 ||
		    body->uses[i].read >> arch->registers->frame_pointer & 1)
			body->uses[i].frame_use = FRAME_UNKNOWN;
	}
	/* A landing pad has no operands, and so looks like an instruction that is not known. */
	if (entry != NO_FLOW_NODE && body->uses[entry].frame_use == FRAME_UNKNOWN)
		body->uses[entry].frame_use = FRAME_UNUSED;
	return body->uses;
}

static uint64_t find_frame_made(struct body *body)
{
	const struct flow_graph *graph = body_graph(body);
	const struct instruction_use *uses = body_uses(body);
	const uint64_t prologue_end = body_statements(body)->prologue_end;
	const int64_t unmade = -(int64_t)arch->return_address_size;
	uint32_t node = graph_node_at(graph, prologue_end);

	while (node < graph->count &&
	       (uses[node].stack_pointer == unmade || uses[node].stack_pointer == UNKNOWN_PLACE))
		node++;
	if (node >= graph->count || graph->nodes[node].instruction.address == prologue_end)
		return prologue_end;
	while (node + 1 < graph->count && graph_successor(graph, node) == node + 1 &&
	       (uses[node + 1].stack_pointer < uses[node].stack_pointer ||
		uses[node].frame_use == FRAME_WRITTEN))
		node++;
	return graph->nodes[node].instruction.address;
}

uint64_t body_frame_made(struct body *body)
{
	body->frame_made = body->frame_made ?: find_frame_made(body);
	return body->frame_made;
}

bool body_takes_address(struct body *body, int64_t place)
{
	const struct instruction_use *uses = body_uses(body);

	for (uint32_t i = 0; i < body_graph(body)->count; i++) {
		if (uses[i].frame_use == FRAME_ADDRESSED && uses[i].place == place)
			return true;
	}
	return false;
}

uint32_t argument_registers(void)
{
	uint32_t all = 0;

	for (uint32_t i = 0; i < arch->registers->argument_count; i++)
		all |= 1U << arch->registers->arguments[i];
	return all;
}
