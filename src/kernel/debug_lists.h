/* The running kernel's own lists of what may be probed, where debugfs or tracefs is mounted. */
#pragma once

#include "base/table.h"
#include "base/vector.h"
#include "kernel/line_reader.h"

struct blacklist_range {
	uint64_t start, end;
};

/* kprobes/blacklist in debugfs. */
struct blacklist {
	VECTOR(struct blacklist_range) ranges; /* none where addresses are hidden */
	struct table names;                    /* "NAME", or "NAME [MODULE]" */
};

/* Fills a zeroed list. It stays empty if the file cannot be read. */
void blacklist_read(struct blacklist *list, struct arena *arena, const char *path);
bool blacklist_has_address(const struct blacklist *list, uint64_t address);
bool blacklist_has_name(const struct blacklist *list, const char *name, const char *module);

/*
 * available_filter_functions in tracefs. The kernel spends as much on writing all of it as on
 * kallsyms, so it is read only as far as a question needs.
 */
struct ftrace_list {
	struct arena *arena;
	struct line_reader reader;
	struct table functions; /* from names, as for the blacklist, to struct ftrace_function */
	struct ftrace_function *last;
};

struct ftrace_function {
	/*
	 * An overridden weak function leaves its ftrace call behind, as a part of whichever
	 * function is before it. This is the least offset of those listed right after this one, or
	 * 0.
	 */
	uint64_t stray_offset;
};

void ftrace_list_init(struct ftrace_list *list, struct arena *arena, const char *path);
void ftrace_list_deinit(struct ftrace_list *list);
const struct ftrace_function *ftrace_list_find(struct ftrace_list *list, const char *name,
					       const char *module);
/* After a search that found nothing: whether that shows the function not to be in the list. */
bool ftrace_list_is_whole(const struct ftrace_list *list);
