/*
 * A node that several steps use is computed once, into a cell, before the first of them. That
 * shares the common start of several member chains, and shows in an event the very value that its
 * filter passed.
 *
 * The verifier follows at most 8,192 branches on one way through a function, and a jump spans at
 * most 32,767 instructions. A body that might pass either limit, or keep the verifier long, is cut
 * into global functions, which are verified apart. Those can take only numbers, so the context's
 * words go into cells first.
 */
#include "codegen/routine.h"

#include "codegen/evaluate.h"

enum {
	/* In nodes. None takes more than 10 branches or 50 instructions. */
	MAX_BODY_WEIGHT = 500,
	MAX_GUARD_WEIGHT = 200,
	PART_SIZE = 4000, /* instructions, after which the next step starts a new part */
	/* The verifier looks at no more than a million, and at most of ours about twice. */
	MAX_ROUTINE_SIZE = 250000,
	/* Computing a node again is cheaper than a cell, if it calls nothing and is this small. */
	LIGHT_WEIGHT = 4,
	RECALL_CELL = 0,
};

struct writer {
	struct steps *steps;
	struct emitter emitter;
	struct label filtered, limited, no_hit; /* of the function that is being written */
	int cell_count;
	size_t numbers, statuses; /* their offsets in the scratch slot */
};

static bool suits_guard(const struct step *step, const struct routine_options *options)
{
	return step->kind == STEP_REQUIRE && !step->node->needs_scratch &&
	       step->node->temporaries <= GUARD_TEMPORARIES && !options->has_no_guard &&
	       (options->guard_may_read || !step->node->reads_memory);
}

/* The tests that read no memory come first. The body repeats the others, which may be undecided. */
static void choose_tests(struct steps *steps, const struct routine_options *options,
			 struct steps *tests)
{
	uint32_t weight = 0;

	/* A guard would count as rejected what may be no hit at all. */
	vector_for_each(step, &steps->list) {
		if (step->kind == STEP_BEGIN)
			return;
	}
	for (int reads_memory = false; reads_memory <= true; reads_memory++) {
		size_t kept = 0;

		vector_for_each(step, &steps->list) {
			bool is_taken = suits_guard(step, options) &&
					step->node->reads_memory == reads_memory &&
					weight + step->node->weight <= MAX_GUARD_WEIGHT;

			if (is_taken) {
				weight += step->node->weight;
				vector_push(&steps->lowering.graph.arena, &tests->list, *step);
			}
			if (!is_taken || reads_memory)
				steps->list.items[kept++] = *step;
		}
		steps->list.count = kept;
	}
}

static void write_guard(struct arena *arena, struct steps *steps,
			const struct routine_options *options, struct routine *routine)
{
	const struct program_form *form = &options->form;
	struct emitter emitter = {.form = form, .argument_words = options->argument_words};
	struct label rejected = {0};
	struct steps tests = {0};

	choose_tests(steps, options, &tests);
	routine->leaves_r1 =
		options->is_alone && (!form->is_trampoline || form->reach >= REACH_WORDS);
	vector_for_each(test, &tests.list)
		routine->leaves_r1 &= !test->node->calls;
	emitter.context = routine->leaves_r1 ? R1 : R6;
	vector_for_each(test, &tests.list) {
		struct label undecided = {0};

		emitter.undecided = &undecided;
		emit_branch(&emitter, test->node, false, &rejected,
			    &(struct failure){.anyhow = &rejected});
		asm_place(&emitter.out, &undecided);
	}
	asm_place_after_next(&emitter.out, &rejected);
	routine->guard = asm_finish(&emitter.out, arena);
	routine->reached = emitter.reached;
}

static void put_in_cell(struct writer *writer, struct node *node, int cell)
{
	emit_into_cell(&writer->emitter, node, cell_offset(cell));
	node->cell = cell;
}

/* A chain that is read directly costs less to follow again than to keep. */
static bool deserves_cell(const struct writer *writer, const struct node *node)
{
	if (node->uses < 2 || node->is.kind == NODE_TEXT || node->cell != NO_CELL)
		return false;
	if (node->is.kind == NODE_NOT_NULL && can_load_directly(&writer->emitter, node->is.left))
		return false;
	return node->calls || node->weight > LIGHT_WEIGHT;
}

/*
 * Once the cells run out, a shared node is computed wherever it is used. A recall counts the hits
 * that it fails for, so it always has a cell.
 */
static void prepare(struct writer *writer, struct node *node)
{
	if (!node || node->is_prepared)
		return;
	node->is_prepared = true;
	prepare(writer, node->is.condition);
	prepare(writer, node->is.left);
	prepare(writer, node->is.right);
	if (node->is.kind == NODE_RECALL)
		put_in_cell(writer, node, RECALL_CELL);
	else if (deserves_cell(writer, node) && writer->cell_count < ABI_CELLS)
		put_in_cell(writer, node, writer->cell_count++);
}

static void write_number(struct writer *writer, const struct step *step)
{
	struct emitter *emitter = &writer->emitter;
	struct assembler *out = &emitter->out;
	size_t place = writer->numbers + step->index * sizeof(uint64_t);
	struct failure failure = {0};
	struct label store = {0};

	if (step->node->is.kind == NODE_WORD && step->node->cell == NO_CELL)
		emit_word(emitter, step->node->is.number, true);
	else
		emit_value(emitter, step->node, &failure);
	if (failure_is_possible(&failure)) {
		asm_jump(out, &store);
		emit_failure(emitter, &failure);
		asm_store(out, BPF_B, SCRATCH, writer->statuses + step->index, R0);
		asm_with_number(out, BPF_MOV, R0, 0);
		asm_place(out, &store);
	}
	asm_store(out, BPF_DW, SCRATCH, place, R0);
}

static void write_text(struct emitter *emitter, const struct node *text)
{
	struct assembler *out = &emitter->out;
	struct failure failure = {0};
	struct label done = {0};

	emit_text(emitter, text, true, &failure);
	if (!failure_is_possible(&failure))
		return;
	asm_jump(out, &done);
	emit_failure(emitter, &failure);
	asm_with_register(out, BPF_MOV, R1, SCRATCH);
	asm_with_register(out, BPF_MOV, R2, R0);
	asm_call_function(out, RUNTIME_TEXT_FAILURE);
	asm_place(out, &done);
}

static void write_step(struct writer *writer, const struct step *step)
{
	struct emitter *emitter = &writer->emitter;
	struct assembler *out = &emitter->out;

	prepare(writer, step->node);
	switch (step->kind) {
	case STEP_FRAME:
		emit_value(emitter, step->node, &(struct failure){.anyhow = &writer->no_hit});
		asm_load(out, BPF_DW, R1, SCRATCH, offsetof(struct scratch, key.frame));
		asm_with_register(out, BPF_ADD, R0, R1);
		asm_store(out, BPF_DW, SCRATCH, offsetof(struct scratch, key.frame), R0);
		break;
	case STEP_WHEN:
		emit_value(emitter, step->node, &(struct failure){.anyhow = &writer->no_hit});
		asm_store(out, BPF_DW, SCRATCH, offsetof(struct scratch, outcome), R0);
		asm_jump_if(out, R0, BPF_JEQ, 0, &writer->no_hit);
		break;
	case STEP_BEGIN:
		asm_with_register(out, BPF_MOV, R1, SCRATCH);
		asm_with_register(out, BPF_MOV, R2, COOKIE);
		asm_call_function(out, RUNTIME_BEGIN_HIT);
		asm_jump_if(out, R0, BPF_JEQ, VERDICT_NO_HIT, &writer->no_hit);
		asm_jump_if(out, R0, BPF_JEQ, VERDICT_FILTERED, &writer->filtered);
		break;
	case STEP_REQUIRE:
		emit_branch(emitter, step->node, false, &writer->filtered,
			    &(struct failure){.anyhow = &writer->filtered});
		break;
	case STEP_ADMIT:
		asm_with_register(out, BPF_MOV, R1, SCRATCH);
		asm_with_register(out, BPF_MOV, R2, COOKIE);
		asm_call_function(out, RUNTIME_IS_ADMITTED);
		asm_jump_if(out, R0, BPF_JEQ, 0, &writer->limited);
		break;
	case STEP_NUMBER:
		write_number(writer, step);
		break;
	case STEP_TEXT:
		write_text(emitter, step->node);
		break;
	case STEP_CELL:
		emit_into_cell(emitter, step->node, step->index);
		break;
	case STEP_PLACE:
		asm_load(out, BPF_DW, R0, SCRATCH, offsetof(struct scratch, used));
		asm_store(out, BPF_DW, SCRATCH, step->index + offsetof(struct cell, value), R0);
		asm_store_number(out, BPF_DW, SCRATCH, step->index + offsetof(struct cell, status),
				 STATUS_OK);
		break;
	case STEP_END:
	case STEP_END_IF_STARTED:
		asm_with_register(out, BPF_MOV, R1, SCRATCH);
		asm_with_register(out, BPF_MOV, R2, COOKIE);
		asm_with_number(out, BPF_MOV, R3, step->index);
		asm_with_number(out, BPF_MOV, R4, step->kind == STEP_END_IF_STARTED);
		asm_call_function(out, RUNTIME_END_PAIR);
		asm_jump_if(out, R0, BPF_JNE, VERDICT_PASSED, &writer->filtered);
		break;
	}
}

static void exit_with(struct assembler *out, struct label *label, enum verdict verdict)
{
	asm_place(out, label);
	asm_with_number(out, BPF_MOV, R0, verdict);
	asm_exit(out);
	*label = (struct label){0};
}

static instruction_vector end_function(struct arena *arena, struct writer *writer)
{
	struct assembler *out = &writer->emitter.out;

	exit_with(out, &(struct label){0}, VERDICT_PASSED);
	if (writer->filtered.jumps.count)
		exit_with(out, &writer->filtered, VERDICT_FILTERED);
	if (writer->limited.jumps.count)
		exit_with(out, &writer->limited, VERDICT_LIMITED);
	if (writer->no_hit.jumps.count)
		exit_with(out, &writer->no_hit, VERDICT_NO_HIT);
	return asm_finish(out, arena);
}

/* The last word of statuses may run into the room for items, which is written later. */
static void start_record(struct writer *writer)
{
	struct assembler *out = &writer->emitter.out;
	size_t count = writer->steps->number_count;

	writer->numbers = offsetof(struct scratch, contents) + writer->steps->key_start;
	writer->statuses = writer->numbers + count * sizeof(uint64_t);
	asm_store_number(out, BPF_DW, SCRATCH, offsetof(struct scratch, used),
			 (int32_t)(writer->statuses + count - offsetof(struct scratch, contents)));
	for (size_t at = 0; at < count; at += sizeof(uint64_t))
		asm_store_number(out, BPF_DW, SCRATCH, writer->statuses + at, STATUS_OK);
}

static size_t weight_of(const struct step *step)
{
	return step->node ? step->node->weight : 1;
}

static void start_part(struct writer *writer)
{
	struct assembler *out = &writer->emitter.out;

	asm_with_register(out, BPF_MOV, COOKIE, R2);
	asm_call_function(out, RUNTIME_SCRATCH_AT);
	asm_jump_if(out, R0, BPF_JEQ, 0, &writer->filtered);
	asm_with_register(out, BPF_MOV, SCRATCH, R0);
}

static void write_parts(struct arena *arena, struct writer *writer, struct routine *routine)
{
	struct emitter *emitter = &writer->emitter;
	struct label end = {0};

	vector_for_each(node, &writer->steps->lowering.graph.nodes) {
		if ((*node)->is.kind == NODE_WORD)
			put_in_cell(writer, *node, writer->cell_count++);
	}

	struct assembler body = emitter->out;

	emitter->out = (struct assembler){0};
	vector_for_each(step, &writer->steps->list) {
		bool is_last = step == writer->steps->list.items + writer->steps->list.count - 1;

		if (!emitter->out.code.count)
			start_part(writer);
		write_step(writer, step);
		if (is_last || emitter->out.code.count > PART_SIZE ||
		    count_runtime_calls(&emitter->out.code) > MAX_RUNTIME_CALLS)
			vector_push(arena, &routine->parts, end_function(arena, writer));
	}
	for (size_t i = 0; i < routine->parts.count; i++) {
		asm_load(&body, BPF_DW, R1, SCRATCH, offsetof(struct scratch, slot));
		asm_with_register(&body, BPF_MOV, R2, COOKIE);
		asm_call_function(&body, (enum runtime_function)(RUNTIME_FIRST_PART + i));
		asm_jump_if(&body, R0, BPF_JNE, VERDICT_PASSED, &end);
	}
	asm_place(&body, &end);
	asm_exit(&body);
	routine->body = asm_finish(&body, arena);
}

struct error *routine_write(struct arena *arena, struct steps *steps,
			    const struct routine_options *options, struct routine *routine)
{
	struct program_form form = options->form;
	struct writer writer = {.steps = steps,
				.emitter = {.form = &form,
					    .argument_words = options->argument_words,
					    .context = CONTEXT},
				.cell_count = RECALL_CELL + 1};
	size_t weight = 0;

	*routine = (struct routine){0};
	write_guard(arena, steps, options, routine);
	vector_for_each(step, &steps->list)
		weight += weight_of(step);
	start_record(&writer);
	if (weight > MAX_BODY_WEIGHT) {
		form.reach = SMALLER(form.reach, REACH_WORDS);
		write_parts(arena, &writer, routine);
	} else {
		vector_for_each(step, &steps->list)
			write_step(&writer, step);
		routine->body = end_function(arena, &writer);
	}
	routine->reached = LARGER(routine->reached, writer.emitter.reached);
	if (routine_size(routine) > MAX_ROUTINE_SIZE)
		return error_hint(error_new("its values and filter take more than %d instructions",
					    MAX_ROUTINE_SIZE),
				  "share them among several specs");
	return NULL;
}

size_t routine_size(const struct routine *routine)
{
	size_t size = routine->guard.count + routine->body.count;

	vector_for_each(part, &routine->parts)
		size += part->count;
	return size;
}

size_t count_runtime_calls(const instruction_vector *code)
{
	size_t count = 0;

	vector_for_each(insn, code)
		count += insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_CALL &&
			 insn->imm != RUNTIME_PAGE_IN;
	return count;
}
