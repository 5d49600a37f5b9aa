/* The files that a process has mapped as code. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

struct code_mapping {
	uint32_t pid;
	uint64_t start, end, offset, inode;
	const char *name; /* as the process knows the file, without " (deleted)" */
	bool is_deleted;
};

typedef VECTOR(struct code_mapping) code_mapping_vector;

void process_list_threads(struct arena *arena, pid_t pid, string_vector *threads);
/* The process's ID; or if its first thread has ended, and so has no memory, that of another. */
pid_t process_live_thread(pid_t pid);
/* Appends a process's executable file mappings in address order. */
struct error *code_mappings_read(struct arena *arena, uint32_t pid, code_mapping_vector *mappings)
	MUST_CHECK;
/* The same, and code that is no file's, whose name does not start with "/". */
struct error *code_mappings_read_all(struct arena *arena, uint32_t pid,
				     code_mapping_vector *mappings) MUST_CHECK;
/*
 * A path that opens the very file that is mapped, though it be deleted or in another mount
 * namespace: its own name if that will do, else one under /proc. NULL if this user has none.
 */
const char *code_mapping_path(struct arena *arena, const struct code_mapping *mapping);
bool process_may_write(uint32_t pid, uint64_t address);
/* The path of a process's root folder: "/proc/PID/root". */
const char *process_root(struct arena *arena, uint32_t pid);
