/* The command line, parsed and checked. */
#pragma once

#include "attach/options.h"
#include "base/error.h"
#include "output/style.h"
#include "resolve/options.h"

enum action {
	ACTION_TRACE,
	ACTION_DRY_RUN,
	ACTION_DEFINITION,
	ACTION_SAVE_PLAN,
	ACTION_FUNCTIONS,
	ACTION_LINES,
	ACTION_VARIABLES,
	ACTION_LIST,
	ACTION_CHECK,
	ACTION_DELETE,
	ACTION_HELP,
	ACTION_VERSION,
	ACTIONS,
};

enum color_choice {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

/* What the action is about: a spec, a --file of them, a range, a point or a glob. */
struct operand {
	const char *text;
	bool is_file;
	struct target target;
	bool is_bare; /* no option introduces it */
};

struct options {
	struct arena arena;
	enum action action;
	VECTOR(struct operand) operands;
	struct operand root; /* of `resolver.view` */
	VECTOR(struct operand) callees;
	uint32_t depth; /* 0: any */
	bool has_max_probes;
	struct target target; /* the last -m or -x */
	char *const *command; /* what follows "--", or NULL */
	const char *plan_path, *saved_plan_path;
	const char *filter;
	bool externs, ranges;

	struct resolver_options resolver;
	struct trace_options trace; /* but for the command and the aggregation */
	uint64_t duration_ns;       /* 0: until stopped */

	const char *output_path;   /* NULL for standard output */
	struct output_style style; /* `color` is settled when the output is open */
	enum color_choice color;
	bool quiet, verbose;

	string_vector count_by;
	string_vector measures[MEASURE_KINDS];
	bool unmatched;
	uint64_t interval_ns;
};

static inline void options_deinit(struct options *options)
{
	arena_deinit(&options->arena);
}

static inline bool options_aggregate(const struct options *options)
{
	for (size_t kind = 0; kind < MEASURE_KINDS; kind++) {
		if (options->measures[kind].count)
			return true;
	}
	return options->count_by.count || (options->style.format == OUTPUT_FOLDED &&
					   !view_has_callees(options->resolver.view));
}
