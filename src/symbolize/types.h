/* The types that the symbolizer shares with its callers and with its kernel part. */
#pragma once

#include "dwarf/debug_info.h"

struct symbolizer_options {
	const char *vmlinux, *symfs; /* -k and --symfs; each may be NULL */
	bool no_dwarf;
};

/* Writes what the kernel's %pS makes of `address`, terminated; false if it cannot be asked. */
typedef bool kernel_namer(void *context, uint64_t address, char *name, size_t size);

/* Where a probe is, for -l. */
struct probe_location {
	const char *symbol; /* the symbol that holds it */
	uint64_t offset;    /* from `symbol` */
	const char *module; /* or NULL */
	/* From DWARF: the innermost function there, perhaps an inlined one. Else NULL, NULL, 0. */
	struct source_frame source;
};

enum {
	MAX_UNWOUND_FRAMES = 512
};

/* What a hit has brought of a user stack. */
struct stack_sample {
	uint32_t pid;
	uint64_t time_ns;
	const uint8_t *copy;    /* struct pt_regs, and then the memory from its stack pointer on */
	size_t size;            /* 0 if there is no copy */
	const uint64_t *walked; /* the kernel's walk by frame pointers */
	size_t walked_count;
	bool is_walk_cut;
	bool starts_at_return; /* the function that is about to return, if any, is left out */
	bool starts_frameless; /* the walk has the caller, though the first frame has no frame
				  pointer */
};

/* Stands in a user stack at the first place where frames may have been skipped. */
#define FRAME_GAP UINT64_C(1)

struct unwound_stack {
	uint64_t frames[MAX_UNWOUND_FRAMES];
	bool is_interrupted[MAX_UNWOUND_FRAMES]; /* for each but the first: it is no return address
						  */
	size_t count;
	const char *cut_reason; /* NULL if it is whole */
	bool lacks_copy;        /* it is cut only for that */
	bool confirms_walk; /* the kernel's walk is whole, and would be taken as that with no copy
			     */
};
