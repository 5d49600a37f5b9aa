/* Loads the tracing program with the routines of some sites, over the run's shared maps. */
#pragma once

#include "attach/maps.h"
#include "attach/type.h"
#include "codegen/code.h"
#include "kernel/loading.h"

struct load {
	const struct attach_type *type;
	const struct site_code *sites;
	size_t site_count;
	const struct pattern_set *patterns;
	struct settings settings; /* those of the run, and those of this load */
	/* For a session: the entry probe of each site, and the ID of bpf_session_is_return(). */
	const struct site_code *entry_sites;
	uint32_t session_function;
	/* For a trampoline, which takes one site. */
	struct kernel *kernel;
	const char *function;
};

struct loaded_program {
	int fd;
	int wide_fd;       /* with no cookies, its twin for uprobes in every process; or -1 */
	uint64_t *cookies; /* for each of the load's sites; the caller frees it */
};

/* The arena must last until the load has ended. */
struct pruned_load {
	struct arena arena;
	const void *bytes; /* of the skeleton's .rodata */
	size_t size;
	const struct bpf_map *variables; /* its .bss */
};

/* An adjustment's `edit` for programs with no routines. Its context is a struct pruned_load. */
int prune_to_constants(void *context, struct bpf_program *program,
		       struct bpf_prog_load_opts *options);
struct error *load_program(const struct maps *maps, const struct load *load,
			   struct loaded_program *program) MUST_CHECK;
