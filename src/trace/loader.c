#include "trace/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>

#include "base/log.h"
#include "kernel/loading.h"
#include "trace.skel.h"
#include "trace/hooks.h"
#include "trace/prune.h"
#include "trace/specialise.h"

static void describe_load(struct settings *settings, const struct load *load)
{
	const struct code *code = load->code;

	settings->is_trampoline = load->kind == ATTACH_FENTRY;
	settings->is_multi = load->kind == ATTACH_MULTI;
	settings->is_user = load->is_user;
	settings->is_sleepable = load->is_sleepable;
	settings->is_companion = load->is_companion;
	settings->is_graph = load->is_graph;
	settings->counts_runs = load->counts_runs;
	settings->entry_skips = load->entry_skips;
	settings->cpu_offsets = load->cpu_offsets;
	settings->has_one_job = code->jobs.count == 1;
	settings->job = code->jobs.items[0];
	vector_for_each(job, &code->jobs) {
		settings->has_returns |= job->is_return;
		settings->has_pairs |= job->pairs;
	}
}

/* Switches on the parts of the program that a job needs. */
static void describe_job(struct settings *settings, const struct code *code, const struct job *job)
{
	settings->has_tests |= job->test_count != 0;
	settings->has_ops |= job->op_count != 0;
	for (size_t i = 0; i < job->op_count; i++) {
		const struct op *op = &code->ops.items[job->first_op + i];

		settings->uses[op->code] = true;
		settings->has_arithmetic |= op->code >= OP_ADD;
	}
}

static struct error *fit_program(struct gaps *gaps, struct settings *settings,
				 const struct load *load)
{
	describe_load(settings, load);
	TRY(gaps_write(gaps, load->code, settings));
	vector_for_each(job, &load->code->jobs)
		describe_job(settings, load->code, settings->has_one_job ? &settings->job : job);
	return NULL;
}

static struct bpf_program *choose_program(struct trace_bpf *skeleton, const struct load *load)
{
	bool is_trampoline = load->kind == ATTACH_FENTRY;
	struct bpf_program *program =
		is_trampoline ? skeleton->progs.varsnoop_fentry : skeleton->progs.varsnoop;

	bpf_program__set_autoload(skeleton->progs.varsnoop, !is_trampoline);
	bpf_program__set_autoload(skeleton->progs.varsnoop_fentry, is_trampoline);
	if (load->is_sleepable)
		bpf_program__set_flags(program, BPF_F_SLEEPABLE);
	if (load->kind == ATTACH_MULTI)
		bpf_program__set_expected_attach_type(
			program, load->is_user ? (enum bpf_attach_type)ATTACH_TYPE_UPROBE_MULTI
					       : BPF_TRACE_KPROBE_MULTI);
	if (is_trampoline)
		bpf_program__set_expected_attach_type(program, load->code->jobs.items[0].is_return
								       ? BPF_TRACE_FEXIT
								       : BPF_TRACE_FENTRY);
	return program;
}

/* A function of a module is left for libbpf to find. */
static struct error *find_target(struct adjustment *adjustment, const struct load *load)
{
	struct btf_info *btf = kernel_btf(load->kernel);

	adjustment->target = btf ? btf_info_function_id(btf, load->function) : 0;
	if (adjustment->target ||
	    bpf_program__set_attach_target(adjustment->program, 0, load->function) == 0)
		return NULL;
	if (errno == EPERM)
		return error_new("finding a module's BTF for fentry needs CAP_SYS_ADMIN");
	return error_new("fentry needs the function in the kernel's BTF, and it is not there");
}

struct finishing {
	struct arena *arena;
	const struct trace_bpf *skeleton;
	const struct gaps *gaps;
};

static int finish_program(void *context, struct bpf_program *program,
			  struct bpf_prog_load_opts *options)
{
	const struct finishing *finishing = context;
	struct arena *arena = finishing->arena;
	size_t length = bpf_program__insn_cnt(program);
	struct pruning pruning = {
		.program = arena_copy(arena, bpf_program__insns(program),
				      length * sizeof(struct bpf_insn)),
		.length = length,
		.constant_map = bpf_map__fd(finishing->skeleton->maps.rodata),
		.constants = finishing->skeleton->rodata,
		.constants_size = sizeof(*finishing->skeleton->rodata),
	};

	if (!gaps_fill(finishing->gaps, pruning.program, length))
		return -ENOEXEC;
	prune(arena, &pruning);
	options->func_info = prune_records(arena, &pruning, options->func_info,
					   options->func_info_rec_size, &options->func_info_cnt);
	options->line_info = prune_records(arena, &pruning, options->line_info,
					   options->line_info_rec_size, &options->line_info_cnt);
	return bpf_program__set_insns(program, pruning.program, pruning.length);
}

static void set_length(struct bpf_map *map, size_t length)
{
	bpf_map__set_max_entries(map, (uint32_t)LARGER(length, 1));
}

static bool fill_array(const struct bpf_map *map, const void *values, size_t length)
{
	CLEANUP_FREE uint32_t *keys = xcalloc(length + 1, sizeof(*keys));
	uint32_t count = (uint32_t)length;

	for (uint32_t i = 0; i < count; i++)
		keys[i] = i;
	return !count || bpf_map_update_batch(bpf_map__fd(map), keys, values, &count, NULL) == 0;
}

static struct error *load_skeleton(struct trace_bpf *skeleton, const struct maps *maps,
				   const struct load *load, struct gaps *gaps, int *program)
{
	const struct code *code = load->code;
	CLEANUP_ARENA struct arena arena = {0};
	struct adjustment adjustment = {.program = choose_program(skeleton, load),
					.edit = finish_program,
					.context = &(struct finishing){&arena, skeleton, gaps}};

	skeleton->rodata->settings = maps->settings;
	TRY(fit_program(gaps, &skeleton->rodata->settings, load));
	set_length(skeleton->maps.jobs, code->jobs.count);
	set_length(skeleton->maps.ops, code->ops.count);
	set_length(skeleton->maps.patterns, code->patterns.count);
	TRY(maps_share(maps, skeleton->obj));
	if (load->kind == ATTACH_FENTRY)
		TRY(find_target(&adjustment, load));

	int number = loading_run(skeleton->skeleton, &adjustment);

	if (number)
		return error_hint(
			error_system(number, "the kernel refuses the %s program",
				     attach_kind_name(load->kind)),
			load->kind == ATTACH_FENTRY
				? "fentry cannot take every prototype; -v shows the reason"
				: "-v shows the verifier's reason");
	if (!fill_array(skeleton->maps.jobs, code->jobs.items, code->jobs.count) ||
	    !fill_array(skeleton->maps.ops, code->ops.items, code->ops.count) ||
	    !fill_array(skeleton->maps.patterns, code->patterns.items, code->patterns.count))
		return error_system(errno, "cannot hand the program its operations");

	/* The program holds its maps, so this is the only descriptor to keep. */
	*program = fcntl(bpf_program__fd(adjustment.program), F_DUPFD_CLOEXEC, 0);
	return *program < 0 ? error_system(errno, "cannot keep the program open") : NULL;
}

static struct error *try_load(const struct maps *maps, const struct load *load, struct gaps *gaps,
			      int *program)
{
	struct trace_bpf *skeleton = trace_bpf__open();

	if (!skeleton)
		return error_system(errno, "cannot open the tracing program");

	struct error *error = load_skeleton(skeleton, maps, load, gaps, program);

	trace_bpf__destroy(skeleton);
	return error;
}

/* Only the verifier knows what it lets a program read directly, so ask for less each time. */
struct error *load_program(const struct maps *maps, const struct load *load, int *program,
			   struct screened *screened)
{
	enum reach reach = load->kind == ATTACH_FENTRY ? REACH_MEMBERS : REACH_NOTHING;

	for (;;) {
		struct gaps gaps = {.reach = reach,
				    .argument_words = load->argument_words,
				    .screened = screened,
				    .screened_map = -1};
		struct error *error = try_load(maps, load, &gaps, program);

		reach = LARGER(gaps.screen.reached, gaps.lead.reached);
		gaps_deinit(&gaps);
		if (error)
			screened_deinit(screened);
		if (!error || reach == REACH_NOTHING)
			return error;
		log_verbose("%s: trying with fewer direct reads", load->function);
		error_destroy(error);
		reach--;
	}
}
