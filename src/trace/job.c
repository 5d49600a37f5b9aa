#include "trace/job.h"

#include <inttypes.h>

#include "arch/kernel_text.h"
#include "trace/quick.h"
#include "trace/sum_key.h"

#define CLEANUP_COMPILER __attribute__((cleanup(compiler_deinit)))

const char *site_label(struct arena *arena, const struct plan *plan, const struct plan_site *site)
{
	const struct plan_image *image = &plan->images.items[site->image];
	const char *label = site->place.symbol ? site->place.symbol : "?";

	if (site->place.offset)
		label = arena_printf(arena, "%s+0x%" PRIx64, label, site->place.offset);
	if (image->kind != IMAGE_VMLINUX)
		label = arena_printf(arena, "%s:%s", image->name, label);
	return site->is_return ? arena_printf(arena, "%s%%return", label) : label;
}

static bool is_boolean(const struct expr *expr)
{
	if (expr->kind == EXPR_AND || expr->kind == EXPR_OR)
		return is_boolean(expr->left) && is_boolean(expr->right);
	return (expr->kind >= EXPR_EQUAL && expr->kind <= EXPR_LESS_EQUAL) ||
	       expr->kind == EXPR_HOLDS || expr->kind == EXPR_MATCH;
}

/* Each part of a conjunction is a requirement of its own, so that the first to fail ends the job.
 */
static void require(struct compiler *compiler, struct job *job, const struct expr *condition)
{
	bool is_choice_of_zero = condition->kind == EXPR_SELECT &&
				 condition->right->kind == EXPR_CONSTANT &&
				 !condition->right->number;

	if (condition->kind == EXPR_HOLDS) {
		require(compiler, job, condition->left);
	} else if (is_choice_of_zero) {
		require(compiler, job, condition->condition);
		require(compiler, job, condition->left);
	} else if (condition->kind == EXPR_AND && is_boolean(condition)) {
		require(compiler, job, condition->left);
		require(compiler, job, condition->right);
	} else if (!quick_tests_add(job, &compiler->vantage, condition)) {
		compile_requirement(compiler, condition);
	}
}

static void require_comm(struct compiler *compiler, struct job *job, const char *glob)
{
	static const struct capture comm = {.kind = CAPTURE_COMM};

	require(compiler, job,
		&(struct expr){
			.kind = EXPR_MATCH, .is_glob = true, .name = glob, .capture = &comm});
}

static void compile_items(struct compiler *compiler, const struct plan_site *site,
			  const struct sum_request *sums)
{
	bool is_kept[PLAN_MAX_CAPTURES];

	sum_key_captures(site, sums, is_kept);
	for (size_t i = 0; i < site->captures.count; i++) {
		if (is_kept[i])
			compile_capture(compiler, &site->captures.items[i]);
	}
	if (sums && sums->histogram_value) {
		bool is_signed;
		const struct expr *value =
			sum_histogram_value(&compiler->arena, site, sums, &is_signed);

		compile_bucket(compiler, value, is_signed);
	}
}

/* A kprobe just past the landing pad is where its companion would be, and might run before it. */
static bool is_at_entry(const struct plan_site *site, bool is_user)
{
	if (site->is_return || site->is_entry)
		return !site->is_return;
	return site->frame && !is_user && equals(site->place.anchor, site->entry.anchor) &&
	       site->place.anchor_offset - site->entry.anchor_offset <= LANDING_PAD_SIZE;
}

static struct error *compile_companion(const struct compiler *main, const struct plan_site *site,
				       struct job job, struct code *companions)
{
	CLEANUP_COMPILER struct compiler compiler = {
		.code = companions,
		.images = main->images,
		.string_max = main->string_max,
		.vantage = {.place = site_entry(site),
			    .is_trampoline = main->vantage.is_trampoline,
			    .is_user = main->vantage.is_user,
			    .is_at_entry = true},
	};

	job.is_return = false;
	job.test_count = 0;
	for (uint32_t i = 0; i < main->entry_values.count; i++)
		compile_save(&compiler, main->entry_values.items[i], i);
	TRY(compile_finish(&compiler, &job));
	vector_push(&companions->arena, &companions->jobs, job);
	return NULL;
}

static struct error *compile_site(const struct job_source *source, const struct plan_site *site,
				  struct compiler *compiler, struct job job,
				  struct code *companions)
{
	const struct trace_options *options = source->options;

	if (site->captures.count > PLAN_MAX_CAPTURES)
		return error_new("it has more than %d things to capture", PLAN_MAX_CAPTURES);
	if (options->scope.comm)
		require_comm(compiler, &job, options->scope.comm);
	if (site->filter)
		require(compiler, &job, site->filter);
	if (options->rate || options->sample || options->max_events)
		compile_admission(compiler);
	compile_items(compiler, site, options->sums);
	job.pairs = compiler->recalls;
	TRY(compile_finish(compiler, &job));
	vector_push(&compiler->code->arena, &compiler->code->jobs, job);
	if (job.pairs || job.counts_calls)
		return compile_companion(compiler, site, job, companions);
	return NULL;
}

struct error *job_compile(const struct job_source *source, uint32_t site_index, bool is_trampoline,
			  bool counts_calls, struct code *code, struct code *companions)
{
	const struct plan_site *site = &source->plan->sites.items[site_index];
	bool is_user = site_is_user(source->plan, site);
	CLEANUP_COMPILER struct compiler compiler = {
		.code = code,
		.images = source->images,
		.string_max = source->options->string_max,
		.vantage = {.place = &site->place,
			    .is_trampoline = is_trampoline,
			    .is_user = is_user,
			    .is_at_entry = is_at_entry(site, is_user),
			    .is_return = site->is_return,
			    .frame = site->frame},
	};
	struct job job = {.site = site_index,
			  .event = site->event,
			  .is_return = site->is_return,
			  .is_entry = site->is_entry,
			  .counts_calls = counts_calls};
	struct error *error = compile_site(source, site, &compiler, job, companions);

	if (error)
		return error_prefix(error, "cannot trace %s",
				    site_label(&compiler.arena, source->plan, site));
	return NULL;
}

/* The bytes that an operation may touch after the header of its item. */
static size_t op_room(const struct op *op)
{
	switch (op->code) {
	case OP_STRING:
	case OP_BYTES:
		return op->limit + 2U;
	case OP_PATH:
	case OP_DENTRY_PATH:
		/* The verifier takes the start and the length of the text to be unrelated. */
		return 2 * ABI_PATH_SIZE + ABI_NAME_SIZE;
	case OP_SYMBOL:
		return ABI_SYMBOL_SIZE;
	default:
		return ABI_COMM_SIZE;
	}
}

static void measure_ops(const struct code *code, struct job_needs *needs)
{
	size_t size = 0, count = 0;

	vector_for_each(op, &code->ops) {
		bool is_text = op->code >= OP_STRING && op->code <= OP_SYMBOL;

		needs->item_room = LARGER(needs->item_room, op_room(op));
		needs->has_paths |= op->code == OP_PATH || op->code == OP_DENTRY_PATH;
		needs->has_dentry_paths |= op->code == OP_DENTRY_PATH;
		needs->has_pairs |= op->code == OP_RECALL;
		if (op->code == OP_SAVE)
			needs->entry_values = LARGER(needs->entry_values, op->size + 1U);
		if (op->flags & OP_EMIT) {
			size += sizeof(struct item) + (is_text ? op->limit : sizeof(uint64_t));
			count++;
		}
	}
	needs->items_size = LARGER(needs->items_size, size);
	needs->item_count = LARGER(needs->item_count, count);
}

/* With registers a job needs all that it does with a trampoline, and perhaps more. */
struct error *job_measure(const struct job_source *source, struct job_needs *needs)
{
	struct code code = {0}, companions = {0};
	struct error *error = NULL;

	*needs = (struct job_needs){0};
	for (uint32_t site = 0; !error && site < source->plan->sites.count; site++) {
		code.jobs.count = code.ops.count = 0;
		companions.jobs.count = companions.ops.count = 0;
		error = job_compile(source, site, false, false, &code, &companions);
		measure_ops(&code, needs);
		measure_ops(&companions, needs);
	}
	arena_deinit(&code.arena);
	arena_deinit(&companions.arena);
	return error;
}
