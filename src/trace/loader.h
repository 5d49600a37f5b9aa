/* Loads the tracing program for some jobs, over the run's shared maps. */
#pragma once

#include "trace/maps.h"
#include "trace/screened.h"

struct load {
	const struct code *code;
	enum attach_kind kind;
	bool is_user, is_sleepable, is_companion;
	bool is_graph, counts_runs; /* these four as in struct settings */
	uint64_t entry_skips, cpu_offsets;
	/* For ATTACH_FENTRY, which takes one job. */
	struct kernel *kernel;
	const char *function;
	uint32_t argument_words;
};

/*
 * Gives the program's descriptor, and fills in `screened` if it has a screen. A job's cookie is its
 * index plus 1.
 */
struct error *load_program(const struct maps *maps, const struct load *load, int *program,
			   struct screened *screened) MUST_CHECK;
