/* User programs and libraries: which file a name means, and what makes one unsafe to probe. */
#pragma once

#include "elf/binary.h"

struct program_query {
	const char *name;  /* a path, a command on PATH, or a library: libc, c, libssl.so.3 */
	const char *symfs; /* a root to look under first, or NULL */
	/* With processes, a file that they map comes before any other of that name. */
	const uint32_t *pids;
	size_t pid_count;
};

struct program_file {
	const char *path; /* absolute; to open and to attach to. May be under /proc/PID. */
	const char *name; /* to show: the path as those who run the file know it */
	uint32_t pid;     /* a process that maps it, or 0 */
	const char *root; /* that process's root, for debug_search; or NULL */
};

/*
 * Finds the file that a name means. It is an error if the processes map different files under that
 * name.
 */
struct error *program_find(struct arena *arena, const struct program_query *query,
			   struct program_file *out) MUST_CHECK;

/*
 * Whether Go built the binary. Go moves stacks, and crashes when it meets the return address that a
 * return probe plants.
 */
bool program_is_go(struct binary *binary);

/* Whether the binary has or calls the run-time support for C++ exceptions or Rust panics. */
bool program_may_unwind(struct binary *binary, struct symbol_table *symbols);

/*
 * The link-time address of the implementation that the SYMBOL_IFUNC `symbol` stands for. It is read
 * from the processes in `pids` or, when the binary is a library that varsnoop itself runs on, from
 * varsnoop; no code of an unknown file is ever run. Otherwise the error names the candidates.
 */
struct error *program_ifunc_target(struct binary *binary, const struct symbol *symbol,
				   const uint32_t *pids, size_t pid_count, uint64_t *address)
	MUST_CHECK;
