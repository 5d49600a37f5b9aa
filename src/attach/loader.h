/* Loads the tracing program with the routines of some sites, over the run's shared maps. */
#pragma once

#include "attach/maps.h"
#include "attach/type.h"
#include "codegen/code.h"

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
	uint64_t *cookies; /* for each of the load's sites; the caller frees it */
};

struct error *load_program(const struct maps *maps, const struct load *load,
			   struct loaded_program *program) MUST_CHECK;
