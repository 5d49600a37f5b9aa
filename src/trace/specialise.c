/*
 * A step of the interpreter costs three times the memory read that it makes. So where a load has
 * only one job, as every fentry program has, that job's plain parts are written out as instructions
 * into two gaps that the program leaves (bpf/gaps.h).
 *
 * The screen comes before all else, and works on the stack. It has the quick tests, and a copy of
 * as much of the filter as it can hold. It only ever rejects a hit that the job would reject.
 *
 * The lead is the job's operations up to the first that cannot be translated or does not fit. The
 * interpreter goes on from there, with the same cells and the same record.
 */
#include "trace/specialise.h"

#include <assert.h>
#include <errno.h>

#include "base/log.h"
#include "trace/pattern.h"
#include "trace/translate.h"

enum {
	/* More than any operation or test takes, with the code that closes a gap. */
	RESERVE = 80,
};

struct program {
	struct bpf_insn *code;
	size_t length;
};

static bool has_room(const struct translator *translator, size_t gap_size)
{
	return translator->assembler.code.count + RESERVE <= gap_size;
}

/* Leaves in R0 whether the hit is filtered. The verifier then removes the rest of the gap. */
static void close_gap(struct translator *translator, size_t gap_size)
{
	struct assembler *out = &translator->assembler;
	struct label end = {0};

	asm_with_number(out, BPF_MOV, R0, false);
	asm_jump_if(out, R0, BPF_JEQ, false, &end); /* A plain jump would leave unreachable code. */
	while (out->code.count < gap_size - 1)
		asm_with_number(out, BPF_MOV, R0, false);
	asm_place(out, &translator->filtered);
	asm_with_number(out, BPF_MOV, R0, true);
	asm_place(out, &end);
}

static bool is_mark(const struct bpf_insn *instruction, int32_t mark)
{
	return instruction->code == (BPF_ALU64 | BPF_MOV) && instruction->imm == mark;
}

/* The compiler may have made several copies of a gap. */
static bool fill_gap(struct program *program, struct translator *translator, int32_t mark,
		     size_t gap_size)
{
	bool is_found = false;

	close_gap(translator, gap_size);
	assert(translator->assembler.code.count == gap_size);
	for (size_t at = 0; at + gap_size <= program->length; at++) {
		if (!is_mark(&program->code[at], mark))
			continue;
		memcpy(&program->code[at], translator->assembler.code.items,
		       gap_size * sizeof(struct bpf_insn));
		at += gap_size - 1;
		is_found = true;
	}
	return is_found;
}

static void screen_by_tests(struct translator *translator, struct job *job)
{
	uint8_t kept = 0;

	for (size_t i = 0; i < job->test_count; i++) {
		if (job->tests[i].word < WORD_COMM)
			translate_test(translator, &job->tests[i]);
		else
			job->tests[kept++] = job->tests[i];
	}
	job->test_count = kept;
}

/* If `ops` start with a string that must match plain text, how many of its bytes are known. */
static size_t required_start(const struct code *code, const struct op *ops, size_t count,
			     uint8_t start[PLAN_MAX_PATTERN + 1])
{
	bool is_prefix;

	if (count < 2 || ops[0].code != OP_STRING || ops[1].code != OP_MATCH ||
	    ops[1].flags != OP_REQUIRE)
		return 0;

	const struct pattern *pattern = &code->patterns.items[ops[1].number];

	if (!pattern_is_plain(pattern, start, PLAN_MAX_PATTERN + 1, &is_prefix))
		return 0;
	start[pattern->last] = '\0';
	/* Text that fills an array has no terminator. */
	return SMALLER(pattern->last + (!is_prefix && !ops[0].size), ABI_SCREEN_TEXT);
}

static bool suits_screen(const struct settings *settings, const struct op *op)
{
	return can_translate(settings, op) && !(op->flags & OP_EMIT) &&
	       op->target < ABI_SCREEN_CELLS;
}

/* Operations that lead to no test are taken back. */
static void screen_by_ops(struct translator *translator, const struct code *code,
			  const struct op *ops, size_t count)
{
	size_t *length = &translator->assembler.code.count, useful = *length;
	uint8_t start[PLAN_MAX_PATTERN + 1];

	for (size_t i = 0; i < count && has_room(translator, ABI_SCREEN_SIZE); i++) {
		size_t known = required_start(code, ops + i, count - i, start);

		if (known) {
			translate_start_test(translator, &ops[i], start, known);
			return;
		}
		if (!suits_screen(translator->settings, &ops[i]))
			break;
		translate_op(translator, &ops[i]);
		if (ops[i].flags & OP_REQUIRE)
			useful = *length;
	}
	*length = useful;
}

/* A hit that the screen rejects is counted and no more, so it must have nothing else to do. */
static bool may_screen(const struct settings *settings)
{
	return !settings->measures_time && !(settings->job.pairs && settings->job.is_return);
}

static bool add_screen(struct program *program, const struct code *code, struct settings *settings)
{
	struct translator translator = {.settings = settings,
					.cells = offsetof(struct screen, cells),
					.spare = offsetof(struct screen, text)};
	struct job *job = &settings->job;

	screen_by_tests(&translator, job);
	screen_by_ops(&translator, code, code->ops.items + job->first_op, job->op_count);
	settings->has_screen = translator.assembler.code.count != 0;

	bool is_filled = fill_gap(program, &translator, ABI_SCREEN_MARK, ABI_SCREEN_SIZE);

	arena_deinit(&translator.assembler.arena);
	return is_filled;
}

static bool add_lead(struct program *program, const struct code *code, struct settings *settings)
{
	struct translator translator = {.settings = settings,
					.cells = offsetof(struct scratch, cells),
					.spare = offsetof(struct scratch, verdict)};
	struct job *job = &settings->job;

	while (job->op_count && has_room(&translator, ABI_LEAD_SIZE) &&
	       can_translate(settings, &code->ops.items[job->first_op])) {
		translate_op(&translator, &code->ops.items[job->first_op++]);
		job->op_count--;
		settings->has_lead = true;
	}

	bool is_filled = fill_gap(program, &translator, ABI_LEAD_MARK, ABI_LEAD_SIZE);

	arena_deinit(&translator.assembler.arena);
	return is_filled;
}

struct error *specialise(struct bpf_program *program, const struct code *code,
			 struct settings *settings)
{
	size_t length = bpf_program__insn_cnt(program);
	CLEANUP_FREE struct bpf_insn *instructions = xcalloc(length, sizeof(*instructions));
	struct program copy = {instructions, length};

	memcpy(instructions, bpf_program__insns(program), length * sizeof(*instructions));
	if ((may_screen(settings) && !add_screen(&copy, code, settings)) ||
	    !add_lead(&copy, code, settings))
		return error_new("the tracing program was built without its gaps");
	if (bpf_program__set_insns(program, instructions, length))
		return error_system(errno, "cannot change the tracing program");
	log_verbose("%zu of %zu operations run as instructions of their own%s",
		    code->ops.count - settings->job.op_count, code->ops.count,
		    settings->has_screen ? ", behind a screen" : "");
	return NULL;
}
