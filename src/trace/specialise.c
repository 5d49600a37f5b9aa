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

#include "base/log.h"
#include "plan/pattern.h"
#include "trace/translate.h"

enum {
	/* More than any operation or test takes, with the code that closes a gap. */
	RESERVE = 80,
	SCREEN_CELLS = 5,
	SCREEN_TEXT = 32,
};

/* The working memory of the screen, at the top of the stack. */
struct screen {
	uint64_t text[SCREEN_TEXT / sizeof(uint64_t)];
	struct cell cells[SCREEN_CELLS];
};

static bool has_room(const struct translator *translator, size_t gap_size)
{
	return translator->assembler.code.count + RESERVE <= gap_size;
}

/* Leaves 0 in R0 and jumps to `end`. */
static void leave_gap(struct assembler *out, struct label *end)
{
	asm_with_number(out, BPF_MOV, R0, 0);
	asm_jump(out, end);
}

/* Pruning removes these. */
static void pad(struct assembler *out, size_t length)
{
	assert(out->code.count <= length);
	while (out->code.count < length)
		asm_with_number(out, BPF_MOV, R0, 0);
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
	return SMALLER(pattern->last + (!is_prefix && !ops[0].size), SCREEN_TEXT);
}

static bool suits_screen(const struct settings *settings, const struct op *op)
{
	return can_translate(settings, op) && !(op->flags & OP_EMIT) && op->target < SCREEN_CELLS;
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
	return !settings->measures_time &&
	       !(settings->job.is_return && (settings->job.pairs || settings->is_graph));
}

/* A walk along a path calls so deep that it leaves the screen no room on the stack. */
static bool walks_path(const struct code *code)
{
	vector_for_each(op, &code->ops) {
		if (op->code == OP_PATH || op->code == OP_DENTRY_PATH)
			return true;
	}
	return false;
}

static void write_screen(struct translator *translator, const struct code *code, struct job *job)
{
	struct assembler *out = &translator->assembler;
	bool tests_call = translator->settings->is_trampoline && translator->reach < REACH_WORDS;

	/* A call spoils R1, but any other home for the context has to be saved and restored. */
	if (!tests_call)
		screen_by_tests(translator, job);

	size_t before = out->code.count;

	translator->context = R6;
	asm_with_register(out, BPF_MOV, R6, R1);
	if (tests_call)
		screen_by_tests(translator, job);
	if (!walks_path(code))
		screen_by_ops(translator, code, code->ops.items + job->first_op, job->op_count);
	if (out->code.count == before + 1)
		out->code.count = before;
	else
		asm_with_register(out, BPF_MOV, R1, R6);
}

static struct error *close_screen(struct gaps *gaps)
{
	struct assembler *out = &gaps->screen.assembler;
	struct label end = {0};

	leave_gap(out, &end);
	if (gaps->screen.filtered.jumps.count) {
		struct label rejected = {0};

		TRY(screened_init(gaps->screened, &gaps->screened_map));
		asm_place(out, &gaps->screen.filtered);
		screened_write_count(gaps->screened, gaps->screened_map, out);
		leave_gap(out, &rejected);
		pad(out, ABI_SCREEN_SIZE - 1);
		asm_place(out, &rejected);
		asm_exit(out);
	}
	pad(out, ABI_SCREEN_SIZE);
	asm_place(out, &end);
	return NULL;
}

static void write_lead(struct translator *translator, const struct code *code, struct job *job)
{
	while (job->op_count && has_room(translator, ABI_LEAD_SIZE) &&
	       can_translate(translator->settings, &code->ops.items[job->first_op])) {
		translate_op(translator, &code->ops.items[job->first_op++]);
		job->op_count--;
	}
}

/* Leaves in R0 whether the hit is filtered. */
static void close_lead(struct translator *translator)
{
	struct assembler *out = &translator->assembler;
	struct label end = {0};

	leave_gap(out, &end);
	pad(out, ABI_LEAD_SIZE - 1);
	asm_place(out, &translator->filtered);
	asm_with_number(out, BPF_MOV, R0, true);
	asm_place(out, &end);
}

struct error *gaps_write(struct gaps *gaps, const struct code *code, struct settings *settings)
{
	gaps->screen = gaps->lead = (struct translator){
		.settings = settings, .reach = gaps->reach, .argument_words = gaps->argument_words};
	gaps->screen.context = R1;
	gaps->screen.memory = R10;
	gaps->screen.cells = offsetof(struct screen, cells) - sizeof(struct screen);
	gaps->screen.spare = offsetof(struct screen, text) - sizeof(struct screen);
	gaps->lead.has_items = settings->sums;
	gaps->lead.context = R6;
	gaps->lead.memory = R7;
	gaps->lead.cells = offsetof(struct scratch, cells);
	gaps->lead.spare = offsetof(struct scratch, verdict);

	if (settings->has_one_job && !settings->is_companion) {
		if (may_screen(settings))
			write_screen(&gaps->screen, code, &settings->job);
		write_lead(&gaps->lead, code, &settings->job);
		log_verbose("%zu of %zu operations run as instructions of their own%s",
			    code->ops.count - settings->job.op_count, code->ops.count,
			    gaps->screen.filtered.jumps.count ? ", behind a screen" : "");
	}
	close_lead(&gaps->lead);
	return close_screen(gaps);
}

/* The compiler may have made several copies of a gap. */
static bool fill_gap(struct bpf_insn *program, size_t length, const struct translator *translator,
		     int32_t mark)
{
	size_t gap_size = translator->assembler.code.count;
	bool is_found = false;

	for (size_t at = 0; at + gap_size <= length; at++) {
		if (program[at].code != (BPF_ALU64 | BPF_MOV) || program[at].imm != mark)
			continue;
		memcpy(&program[at], translator->assembler.code.items, gap_size * sizeof(*program));
		at += gap_size - 1;
		is_found = true;
	}
	return is_found;
}

bool gaps_fill(const struct gaps *gaps, struct bpf_insn *program, size_t length)
{
	return fill_gap(program, length, &gaps->screen, ABI_SCREEN_MARK) &&
	       fill_gap(program, length, &gaps->lead, ABI_LEAD_MARK);
}

void gaps_deinit(struct gaps *gaps)
{
	cleanup_close(&gaps->screened_map);
	arena_deinit(&gaps->screen.assembler.arena);
	arena_deinit(&gaps->lead.assembler.arena);
}
