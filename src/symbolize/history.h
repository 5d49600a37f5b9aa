/* What each process had mapped at each moment, built from events that may come in any order. */
#pragma once

#include "base/table.h"
#include "symbolize/process_events.h"

#define VDSO_PATH "[vdso]" /* which counts as a file */

enum {
	MAX_ANCESTORS = 64 /* that a search goes through */
};

/* A file that some process has mapped. It lives as long as the history. */
struct mapped_file {
	const char *path, *build_id; /* as in struct process_event */
	uint64_t inode;
	void *user_data;
};

struct mapping {
	uint64_t start, end, offset;
	struct mapped_file *file; /* NULL for memory that is no file's */
};

/* A zeroed history is empty. */
struct history {
	struct arena file_arena, process_arena;
	struct table files, processes;
	size_t change_count, kept_count; /* now, and after old changes were last dropped */
	uint64_t latest_ns;
	uint64_t loss_start_ns, loss_end_ns; /* all losses lie between these; 0 if none */
};

enum history_answer {
	HISTORY_FOUND,
	HISTORY_UNMAPPED,
	HISTORY_INCOMPLETE, /* the process's present mappings, once added, may tell */
};

void history_deinit(struct history *history);
void history_add(struct history *history, const struct process_event *event);
/*
 * Finds the mapping that held the address at a time. A `time_ns` of 0 means the latest mapping that
 * ever held it.
 */
enum history_answer history_find(const struct history *history, uint32_t pid, uint64_t time_ns,
				 uint64_t address, struct mapping *found);
/*
 * The time from which a process's present mappings can be trusted: its last fork or exec, or the
 * last loss of events, or 0.
 */
uint64_t history_present_time(const struct history *history, uint32_t pid);
/* Forgets every process, but not the files. */
void history_forget_processes(struct history *history);
/* The process that it was last forked from, or 0. */
uint32_t history_parent(const struct history *history, uint32_t pid);
