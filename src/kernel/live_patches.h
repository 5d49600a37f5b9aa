/*
 * The functions that live patches replace. The kernel diverts a call at the old function's ftrace
 * call: a probe on the old entry still sees it, and nothing past that entry runs.
 */
#pragma once

#include "elf/symbols.h"

#define LIVE_PATCH_FOLDER "/sys/kernel/livepatch"

struct replaced_function {
	const char *patch;  /* the module that has the new code */
	const char *module; /* that has the old code; NULL for vmlinux */
	const char *name;
	uint32_t position;  /* from 1, among the symbols of that name in the old code's module */
	bool in_transition; /* the patch is coming or going, so that tasks run either code */
};

/* Stacked patches each have an item. */
typedef VECTOR(struct replaced_function) replaced_vector;

/* Appends them. A kernel that has no live patching, and a patch that is disabled, give none. */
void live_patches_read(const char *folder, struct arena *arena, replaced_vector *found);

/* Whether `symbol`, which is in `table` and of `module`, is the old function or its cold part. */
bool replaced_function_is(const struct replaced_function *replaced, const char *module,
			  struct symbol_table *table, const struct symbol *symbol);

/* Whether a loaded module is a live patch, enabled or not. */
bool module_is_live_patch(const char *module);

enum direct_calls {
	DIRECT_CALLS_NONE,
	DIRECT_CALLS_FOUND,
	DIRECT_CALLS_UNKNOWN, /* the patch's code cannot be read */
};

/*
 * Whether the patch calls a function of its own that has the old one's name. Such a call does not
 * pass the old entry.
 */
enum direct_calls live_patch_direct_calls(const struct replaced_function *replaced,
					  struct symbol_table *kallsyms);
