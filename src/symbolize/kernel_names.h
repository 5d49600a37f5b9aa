/* Which symbol holds a kernel address, and which lines it came from. */
#pragma once

#include "base/table.h"
#include "kernel/kernel.h"
#include "symbolize/image.h"
#include "symbolize/types.h"

struct kernel_names {
	struct arena arena;
	struct kernel *kernel;
	struct symbolizer_options options;
	kernel_namer *format_address; /* or NULL */
	void *format_context;
	char answer[1024]; /* the last text from `format_address` */
	bool kallsyms_failed;
	struct table images; /* struct named_image, by module; "" for vmlinux */
};

void kernel_names_deinit(struct kernel_names *names);
/*
 * Finds the symbol that holds the address, as kallsyms would list it. Its text holds until the next
 * call.
 */
bool kernel_names_find(struct kernel_names *names, uint64_t address, struct symbol *found);
/* Appends the source frames at an offset in `function`, which is a symbol of the running kernel. */
void kernel_names_frames(struct kernel_names *names, const struct symbol *function, uint64_t offset,
			 struct arena *arena, source_frame_vector *frames);
/* As symbolizer_locate(). */
bool kernel_names_locate(struct kernel_names *names, const char *place, struct arena *arena,
			 struct probe_location *out);
