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
