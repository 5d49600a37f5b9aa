/*
 * Names for run-time addresses, cached. Naming never fails: what cannot be named is shown in hex,
 * and a debug file that cannot be used gets one warning. Nothing is read until it is needed.
 * A result holds until the next call on the same symbolizer. Its text is not escaped.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "kernel/kernel.h"
#include "symbolize/types.h"

struct symbolizer;

/* `kernel` and the options' strings must outlive it. */
struct symbolizer *symbolizer_create(struct kernel *kernel,
				     const struct symbolizer_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);

/*
 * Sets the function that names kernel addresses where kallsyms shows zeros or has not been read.
 * NULL removes it.
 */
void symbolizer_set_kernel_namer(struct symbolizer *symbolizer, kernel_namer *namer, void *context);

enum address_use {
	ADDRESS_NAME_ONLY,   /* a caller or a `symbol` value: never opens DWARF */
	ADDRESS_INSTRUCTION, /* with the source of the instruction there */
	ADDRESS_RETURN,      /* with the source of the call before it: a stack's outer frames */
};

struct address_name {
	/*
	 * "do_sys_openat2+0x7b/0x170", "dummy_xmit+0x5/0x60 [dummy]", "main+0x1d/0x40 [cat]"; with
	 * no symbol "0x2724a [libc.so.6]" (the address in that file), or else "0xffff8881".
	 */
	const char *text;
	size_t length;
	const char *function; /* "do_sys_openat2", demangled; NULL with no symbol */
	const char *image;    /* "dummy", "libc.so.6"; NULL for vmlinux and when unknown */
	/* The inlined calls there, innermost first, and last the function; none without DWARF. */
	source_frame_vector frames;
	uint64_t file_address; /* of a user address in its file, or 0 */
	bool will_last;        /* it is in vmlinux; other kernel code can give way to new */
};

const struct address_name *symbolizer_kernel(struct symbolizer *symbolizer, uint64_t address,
					     enum address_use use);

/*
 * Starts to follow what processes map, so that symbolizer_user() can name addresses of those that
 * have since exited or run another program. Call it before tracing starts, and only if user
 * addresses will be named. The present mappings of `pids` are read now; with `everyone`, those of
 * all processes. If the kernel will not tell, a note says that only live processes get names.
 */
void symbolizer_watch_processes(struct symbolizer *symbolizer, const pid_t *pids, size_t count,
				bool everyone);
/*
 * Takes in what processes have mapped, and advances symbolizer_era(). Call it some ten times a
 * second; it is cheap when idle.
 */
void symbolizer_poll(struct symbolizer *symbolizer);
/*
 * A generation count. A kernel name without `will_last` holds for as long as this number stays the
 * same.
 */
uint64_t symbolizer_era(const struct symbolizer *symbolizer);
/*
 * Names a user address. `pid` and `time_ns` are those of the hit. A `time_ns` of 0, as for an
 * aggregation, means the latest mapping that fits.
 */
const struct address_name *symbolizer_user(struct symbolizer *symbolizer, uint32_t pid,
					   uint64_t time_ns, uint64_t address,
					   enum address_use use);

/* The processes must be watched, for a stack of one that has exited. */
void symbolizer_unwind(struct symbolizer *symbolizer, const struct stack_sample *sample,
		       struct unwound_stack *out);

/*
 * Locates a place as kprobe_events shows it: "_text+123", "_stext+0x7b", "vfs_read", "MOD:sym+4" or
 * "0xffffffff81000000". False if this machine cannot tell where that is.
 */
bool symbolizer_locate(struct symbolizer *symbolizer, const char *place,
		       struct probe_location *out);
/* As symbolizer_locate(), for a uprobe: an offset in a file. */
bool symbolizer_locate_user(struct symbolizer *symbolizer, const char *path, uint64_t offset,
			    struct probe_location *out);

/* For a file that is about to be overwritten: keeps in memory what names the old one's addresses.
 */
void symbolizer_let_go(struct symbolizer *symbolizer, const char *path);
