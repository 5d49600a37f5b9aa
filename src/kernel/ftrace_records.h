/*
 * The addresses of the calls to ftrace, from the running kernel's memory. They are what the kernel
 * consults itself; they need no tracefs, and spare it listing their names.
 */
#pragma once

#include "base/vector.h"
#include "btf/btf.h"

/*
 * `head` is the address of ftrace_pages_start. Leaves `calls` empty if they cannot all be read. A
 * module that comes or goes meanwhile may cut off those of modules, but not those of vmlinux.
 */
void ftrace_records_read(struct btf_info *btf, uint64_t head, struct arena *arena,
			 u64_vector *calls);
