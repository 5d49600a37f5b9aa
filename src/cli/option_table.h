/* Every option: its spellings, the actions that it goes with, and its line of --help. */
#pragma once

#include "cli/options.h"

/* In the order of --help. */
enum option_id {
	OPTION_ADD,
	OPTION_FILE,
	OPTION_DRY_RUN,
	OPTION_DEFINITION,
	OPTION_FUNCS,
	OPTION_LINE,
	OPTION_VARS,
	OPTION_EXTERNS,
	OPTION_RANGE,
	OPTION_FILTER,
	OPTION_LIST,
	OPTION_CHECK,
	OPTION_SAVE_PLAN,
	OPTION_PLAN,
	OPTION_DEL,
	OPTION_FORCE,
	OPTION_HELP,
	OPTION_VERSION,

	OPTION_VMLINUX,
	OPTION_MODULE,
	OPTION_EXEC,
	OPTION_SOURCE,
	OPTION_SYMFS,
	OPTION_BTF,
	OPTION_NO_DWARF,
	OPTION_NO_BTF,
	OPTION_NO_INLINES,
	OPTION_MAX_PROBES,
	OPTION_EXCLUDE,

	OPTION_PID,
	OPTION_TID,
	OPTION_FOLLOW,
	OPTION_UID,
	OPTION_COMM,
	OPTION_CGROUP,
	OPTION_CPU,
	OPTION_SYSTEM_WIDE,

	OPTION_DURATION,
	OPTION_MAX_EVENTS,
	OPTION_ATTACH,
	OPTION_BUFFER,
	OPTION_STRING_MAX,
	OPTION_STACK_SIZE,
	OPTION_RATE,
	OPTION_SAMPLE,
	OPTION_MAX_OVERHEAD,

	OPTION_OUTPUT,
	OPTION_FORMAT,
	OPTION_JSON,
	OPTION_STACK,
	OPTION_USER_STACK,
	OPTION_WALL_CLOCK,
	OPTION_COLOR,
	OPTION_QUIET,
	OPTION_VERBOSE,

	OPTION_COUNT_BY,
	OPTION_SUM,
	OPTION_STATS,
	OPTION_HIST,
	OPTION_TOP,
	OPTION_INTERVAL,
	OPTION_UNMATCHED,
	OPTION_MAX_STARTS,

	OPTION_WHY,
	OPTION_STEP,
	OPTION_TREE,
	OPTION_WITHIN,
	OPTION_DEPTH,
	OPTION_CALLEES,

	OPTION_COUNT,
};

#define ACTION_BIT(action) (1U << (action))

struct option_entry {
	char letter; /* or 0 */
	const char *name;
	const char *argument; /* for --help; NULL if it takes none, in [] if it is optional */
	unsigned actions;     /* the ACTION_BITs of those that it goes with */
	enum action selects;  /* ACTION_TRACE if it selects none */
	const char *help;
	const char *heading; /* of the group in --help that starts here */
	bool may_repeat;     /* with another argument */
};

extern const struct option_entry option_table[OPTION_COUNT];

/* The spelling that people know: "-n", "--duration". */
const char *option_label(struct arena *arena, enum option_id id);
void add_help(struct text *out);
