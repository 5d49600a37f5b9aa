#include "attach/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>

#include "codegen/prune.h"
#include "codegen/session.h"
#include "kernel/extensions.h"
#include "trace.skel.h"

struct finishing {
	struct arena arena;
	const struct trace_bpf *skeleton;
	struct dispatch dispatch, at_entry; /* the second for a session */
	uint32_t session_function;
	int constant_map;
};

static struct bpf_program *choose_program(struct trace_bpf *skeleton, const struct load *load)
{
	const struct attach_type *type = load->type;
	struct bpf_program *program = type->is_trampoline ? skeleton->progs.varsnoop_fentry
				      : load->settings.is_tracepoint ? skeleton->progs.varsnoop_tp
				      : load->settings.watch_size ? skeleton->progs.varsnoop_watch
								  : skeleton->progs.varsnoop;
	struct bpf_program *each;

	bpf_object__for_each_program(each, skeleton->obj)
		bpf_program__set_autoload(each, each == program);
	if (load->settings.is_sleepable)
		bpf_program__set_flags(program, BPF_F_SLEEPABLE);
	bpf_program__set_expected_attach_type(program, load->entry_sites          ? type->at_both
						       : load->settings.is_return ? type->at_return
										  : type->at_entry);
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

static bool is_map_value(struct bpf_insn insn)
{
	return insn.code == (BPF_LD | BPF_IMM | BPF_DW) && insn.src_reg == BPF_PSEUDO_MAP_VALUE;
}

/* Makes the code read the dispatch's own settings, which may be `entry_settings`. */
static void redirect_settings(const struct trace_bpf *skeleton, const struct dispatch *dispatch,
			      struct pruning *pruning)
{
	const ptrdiff_t old =
		(const char *)&skeleton->rodata->settings - (const char *)skeleton->rodata;
	const ptrdiff_t distance =
		(const char *)dispatch->settings - (const char *)&skeleton->rodata->settings;

	for (struct bpf_insn *insn = pruning->program; insn < pruning->program + pruning->length;
	     insn++) {
		if (is_map_value(*insn) && insn->imm == pruning->constant_map &&
		    (size_t)(insn[1].imm - old) < sizeof(struct settings))
			insn[1].imm += (int32_t)distance;
	}
}

static void prune_joined(struct arena *arena, struct pruning *pruning,
			 struct joined_program *program)
{
	prune(arena, pruning);
	program->instructions = pruning->program;
	program->length = pruning->length;
	program->functions = prune_records(arena, pruning, program->functions,
					   sizeof(*program->functions), &program->function_count);
}

static bool specialize(struct finishing *finishing, const struct dispatch *dispatch,
		       struct joined_program *program)
{
	const struct trace_bpf *skeleton = finishing->skeleton;
	struct arena *arena = &finishing->arena;
	struct bpf_insn *spliced =
		splice_program(arena, dispatch, bpf_object__btf(skeleton->obj), program);

	if (!spliced)
		return false;

	struct pruning pruning = {
		.program = spliced,
		.length = program->length,
		.constant_map = finishing->constant_map,
		.constants = skeleton->rodata,
		.constants_size = sizeof(*skeleton->rodata),
	};

	redirect_settings(skeleton, dispatch, &pruning);
	prune_joined(arena, &pruning, program);
	return true;
}

/*
 * The descriptor of .rodata, or -1. While it loads, a newer libbpf gives only those of the maps
 * that it was handed. The program names one other map of global data, .bss, which is such a map.
 */
static int find_constant_map(const struct bpf_map *variables, const struct joined_program *program)
{
	for (size_t i = 0; i < program->length; i++) {
		if (is_map_value(program->instructions[i]) &&
		    program->instructions[i].imm != bpf_map__fd(variables))
			return program->instructions[i].imm;
	}
	return -1;
}

static struct joined_program as_joined(const struct bpf_program *program,
				       const struct bpf_prog_load_opts *options)
{
	return (struct joined_program){bpf_program__insns(program), bpf_program__insn_cnt(program),
				       options->func_info, options->func_info_cnt};
}

/* Generated code has no source lines, so the program goes without any. */
static int replace_program(struct bpf_program *program, struct bpf_prog_load_opts *options,
			   const struct joined_program *joined)
{
	if (uses_switched_off(joined->instructions, joined->length))
		return -EINVAL;
	options->func_info = joined->functions;
	options->func_info_cnt = joined->function_count;
	options->line_info = NULL;
	options->line_info_cnt = options->line_info_rec_size = 0;
	return bpf_program__set_insns(program, (struct bpf_insn *)joined->instructions,
				      joined->length);
}

int prune_to_constants(void *context, struct bpf_program *program,
		       struct bpf_prog_load_opts *options)
{
	struct pruned_load *load = context;
	struct joined_program own = as_joined(program, options);
	struct pruning pruning = {
		.program = arena_copy(&load->arena, own.instructions,
				      own.length * sizeof(*own.instructions)),
		.length = own.length,
		.constant_map = find_constant_map(load->variables, &own),
		.constants = load->bytes,
		.constants_size = load->size,
	};

	if (options->func_info_rec_size != sizeof(*own.functions))
		return -ENOEXEC;
	prune_joined(&load->arena, &pruning, &own);
	return replace_program(program, options, &own);
}

static int finish_program(void *context, struct bpf_program *program,
			  struct bpf_prog_load_opts *options)
{
	struct finishing *finishing = context;
	struct joined_program own = as_joined(program, options);
	struct joined_program at_entry = own;

	finishing->constant_map = find_constant_map(finishing->skeleton->maps.bss, &own);
	if (finishing->constant_map < 0 || options->func_info_rec_size != sizeof(*own.functions) ||
	    !specialize(finishing, &finishing->dispatch, &own))
		return -ENOEXEC;
	if (finishing->at_entry.sites) {
		if (!specialize(finishing, &finishing->at_entry, &at_entry))
			return -ENOEXEC;
		own = session_join(&finishing->arena, &at_entry, &own, finishing->session_function);
	}
	return replace_program(program, options, &own);
}

static struct error *fill_patterns(const struct bpf_map *map, const struct pattern_set *set)
{
	for (uint32_t i = 0; i < set->patterns.count; i++) {
		if (bpf_map_update_elem(bpf_map__fd(map), &i, &set->patterns.items[i], BPF_ANY))
			return error_system(errno, "cannot hand the program its patterns");
	}
	return NULL;
}

static void dispatch_entry_probes(struct trace_bpf *skeleton, const struct load *load,
				  struct finishing *finishing)
{
	struct settings *settings = &skeleton->rodata->entry_settings;

	*settings = skeleton->rodata->settings;
	settings->is_return = false;
	settings->is_entry_probe = true;
	finishing->session_function = load->session_function;
	finishing->at_entry = (struct dispatch){.sites = load->entry_sites,
						.site_count = load->site_count,
						.settings = settings,
						.counters_map = finishing->dispatch.counters_map,
						.starts_session = true};
	dispatch_write(&finishing->at_entry);
	for (size_t i = 0; i < load->site_count; i++)
		finishing->dispatch.cookies[i] |= finishing->at_entry.cookies[i];
	settings->cookie = finishing->dispatch.cookies[0];
}

static struct error *load_skeleton(struct trace_bpf *skeleton, const struct maps *maps,
				   const struct load *load, struct finishing *finishing, int *fd)
{
	struct settings *settings = &skeleton->rodata->settings;
	struct adjustment adjustment = {.program = choose_program(skeleton, load),
					.edit = finish_program,
					.context = finishing};

	*settings = load->settings;
	settings->has_one_site = load->site_count == 1;
	settings->is_session = load->entry_sites != NULL;
	for (size_t i = 0; i < load->site_count; i++) {
		const uint64_t role = load->sites[i].cookie >> COOKIE_ROLE_SHIFT;

		settings->has_root |= role == COOKIE_ROOT;
		settings->has_other_roles |= role != COOKIE_ROOT;
		settings->has_callees |= role == COOKIE_CALLEE;
		settings->has_inner_at_root |= role == COOKIE_INNER_AT_ROOT;
		settings->saves_entries |= (load->sites[i].cookie & COOKIE_SAVES_ENTRY) != 0;
		settings->has_starts |= (load->sites[i].cookie & COOKIE_STARTS_PAIR) != 0;
		settings->has_ends |= (load->sites[i].cookie & COOKIE_ENDS_PAIR) != 0;
		settings->has_unsure |= (load->sites[i].cookie & COOKIE_IS_UNSURE) != 0;
		settings->has_goroutines |= (load->sites[i].cookie & COOKIE_IN_GO) != 0;
	}
	bpf_map__set_max_entries(skeleton->maps.patterns,
				 (uint32_t)LARGER(load->patterns->patterns.count, 1));
	TRY(maps_share(maps, skeleton->obj));
	finishing->dispatch =
		(struct dispatch){.sites = load->sites,
				  .site_count = load->site_count,
				  .settings = settings,
				  .counters_map = bpf_map__fd(skeleton->maps.site_counters)};
	dispatch_write(&finishing->dispatch);
	if (load->entry_sites)
		dispatch_entry_probes(skeleton, load, finishing);
	settings->cookie = finishing->dispatch.cookies[0];
	if (load->type->is_trampoline)
		TRY(find_target(&adjustment, load));

	int number = loading_run(skeleton->skeleton, &adjustment);

	if (number)
		return error_hint(
			error_system(number, "the kernel refuses the %s program",
				     attach_method_name(load->type->method)),
			load->type->is_trampoline
				? "fentry cannot take every prototype; -v shows the reason"
				: "-v shows the verifier's reason");
	TRY(fill_patterns(skeleton->maps.patterns, load->patterns));

	/* The program holds its maps, so this is the only descriptor to keep. */
	*fd = fcntl(bpf_program__fd(adjustment.program), F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? error_system(errno, "cannot keep the program open") : NULL;
}

struct error *load_program(const struct maps *maps, const struct load *load,
			   struct loaded_program *program)
{
	struct trace_bpf *skeleton = trace_bpf__open();
	struct finishing finishing = {.skeleton = skeleton};

	program->wide_fd = -1;
	if (!skeleton)
		return error_system(errno, "cannot open the tracing program");

	struct error *error = load_skeleton(skeleton, maps, load, &finishing, &program->fd);

	if (!error)
		program->cookies =
			memcpy(xcalloc(load->site_count, sizeof(uint64_t)),
			       finishing.dispatch.cookies, load->site_count * sizeof(uint64_t));
	dispatch_deinit(&finishing.dispatch);
	dispatch_deinit(&finishing.at_entry);
	arena_deinit(&finishing.arena);
	trace_bpf__destroy(skeleton);
	return error;
}
