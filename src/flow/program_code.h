/* The code of a plan's programs, and of the libraries that they jump to. */
#pragma once

#include <sys/types.h>

#include "base/table.h"
#include "elf/linking.h"
#include "flow/code_image.h"

struct program_code {
	struct code_image image; /* first, so that a pointer to it is a pointer to this */
	struct program_set *set;
	struct plan_image file;
	bool is_in_plan; /* a library is added when a breakpoint first goes there */
	uint32_t number;
	struct binary *binary;
	struct symbol_table *symbols;
	struct unwind_table unwind;
	bool is_go;

	bool has_links; /* program_read_links() has filled in the members below */
	got_slot_vector slots;
	struct table slot_at;
	bool lacks_library;
	VECTOR(struct program_code *) libraries; /* those that it names */
};

/* Set the first five members and leave the rest zero. */
struct program_set {
	struct plan *plan;
	const char *symfs; /* or NULL */
	const pid_t *pids; /* the processes in scope, whose libraries come first */
	size_t pid_count;
	bool is_machine_wide; /* the trace is not of given processes */

	struct arena arena;
	VECTOR(struct program_code *) programs;
};

void program_set_deinit(struct program_set *set);
/* NULL if the image's file cannot be read, or is another build. */
struct program_code *program_set_open(struct program_set *set, uint32_t image);
/* Opens the libraries that the program names, as members of its set. */
void program_read_links(struct program_code *program);
