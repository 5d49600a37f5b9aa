#include "attach/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>

#include "codegen/prune.h"
#include "codegen/splice.h"
#include "kernel/loading.h"
#include "trace.skel.h"

struct finishing {
	struct arena arena;
	const struct trace_bpf *skeleton;
	struct dispatch dispatch;
};

static struct bpf_program *choose_program(struct trace_bpf *skeleton, const struct load *load)
{
	const struct attach_type *type = load->type;
	struct bpf_program *program =
		type->is_trampoline ? skeleton->progs.varsnoop_fentry : skeleton->progs.varsnoop;

	bpf_program__set_autoload(skeleton->progs.varsnoop, !type->is_trampoline);
	bpf_program__set_autoload(skeleton->progs.varsnoop_fentry, type->is_trampoline);
	if (load->settings.is_sleepable)
		bpf_program__set_flags(program, BPF_F_SLEEPABLE);
	bpf_program__set_expected_attach_type(program, load->settings.is_return ? type->at_return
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

/* Generated code has no source lines, so the program goes without any. */
static int finish_program(void *context, struct bpf_program *program,
			  struct bpf_prog_load_opts *options)
{
	struct finishing *finishing = context;
	const struct trace_bpf *skeleton = finishing->skeleton;
	struct arena *arena = &finishing->arena;
	struct joined_program joined = {bpf_program__insns(program), bpf_program__insn_cnt(program),
					options->func_info, options->func_info_cnt};

	if (options->func_info_rec_size != sizeof(*joined.functions) ||
	    !splice_program(arena, &finishing->dispatch, bpf_object__btf(skeleton->obj), &joined))
		return -ENOEXEC;

	struct pruning pruning = {
		.program = arena_copy(arena, joined.instructions,
				      joined.length * sizeof(*joined.instructions)),
		.length = joined.length,
		.constant_map = bpf_map__fd(skeleton->maps.rodata),
		.constants = skeleton->rodata,
		.constants_size = sizeof(*skeleton->rodata),
	};

	prune(arena, &pruning);
	options->func_info = prune_records(arena, &pruning, joined.functions,
					   sizeof(*joined.functions), &joined.function_count);
	options->func_info_cnt = joined.function_count;
	options->line_info = NULL;
	options->line_info_cnt = options->line_info_rec_size = 0;
	return bpf_program__set_insns(program, pruning.program, pruning.length);
}

static struct error *fill_patterns(const struct bpf_map *map, const struct pattern_set *set)
{
	for (uint32_t i = 0; i < set->patterns.count; i++) {
		if (bpf_map_update_elem(bpf_map__fd(map), &i, &set->patterns.items[i], BPF_ANY))
			return error_system(errno, "cannot hand the program its patterns");
	}
	return NULL;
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
	for (size_t i = 0; i < load->site_count; i++)
		settings->has_pairs |= (load->sites[i].cookie & COOKIE_PAIRS) != 0;
	bpf_map__set_max_entries(skeleton->maps.patterns,
				 (uint32_t)LARGER(load->patterns->patterns.count, 1));
	TRY(maps_share(maps, skeleton->obj));
	finishing->dispatch =
		(struct dispatch){.sites = load->sites,
				  .site_count = load->site_count,
				  .settings = settings,
				  .counters_map = bpf_map__fd(skeleton->maps.site_counters)};
	dispatch_write(&finishing->dispatch);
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

	if (!skeleton)
		return error_system(errno, "cannot open the tracing program");

	struct error *error = load_skeleton(skeleton, maps, load, &finishing, &program->fd);

	if (!error)
		program->cookies =
			memcpy(xcalloc(load->site_count, sizeof(uint64_t)),
			       finishing.dispatch.cookies, load->site_count * sizeof(uint64_t));
	dispatch_deinit(&finishing.dispatch);
	arena_deinit(&finishing.arena);
	trace_bpf__destroy(skeleton);
	return error;
}
