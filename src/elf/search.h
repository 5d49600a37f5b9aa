/* Finding binaries and their debug files. Whatever is found has the right build ID. */
#pragma once

#include "elf/binary.h"

/* Where NixOS has the running kernel's lib/modules. */
#define NIXOS_MODULES_ROOT "/run/booted-system/kernel-modules"

struct debug_search {
	const char *symfs; /* a root to look under in place of "/", or NULL */
	const char *root;  /* a traced process's root, /proc/PID/root, to look under too; or NULL */
	bool may_download; /* through debuginfod, if DEBUGINFOD_URLS is set */
};

/*
 * In each search, finding nothing is no error: `*out`, or `binary->debug`, is then NULL. A file in
 * the right place with another build ID is passed over, with a warning that names it. A corrupt one
 * is an error.
 */
struct error *search_vmlinux(const struct debug_search *options, const char *release,
			     const char *build_id, struct binary **out) MUST_CHECK;
/*
 * Finds a module, with DWARF if there is any. `release`, `build_id` and `vmlinux_path` (in or
 * beside whose folder modules may lie) may each be NULL.
 */
struct error *search_module(const struct debug_search *options, const char *release,
			    const char *vmlinux_path, const char *name, const char *build_id,
			    struct binary **out) MUST_CHECK;
/*
 * Sets `binary->debug`, by build ID or debuglink, unless the binary has DWARF of its own. A kernel
 * or a module that has nothing but DWARF gets its code from another file, when that is needed.
 */
struct error *search_debug_file(const struct debug_search *options, struct binary *binary)
	MUST_CHECK;
/* The file that dwz made for `binary`, from its .gnu_debugaltlink or .debug_sup; else NULL. A
 * missing one is an error. */
struct error *search_shared_dwarf(const struct debug_search *options, struct binary *binary,
				  struct binary **out) MUST_CHECK;
/* Whether `may_download` could find anything. */
bool search_can_download(void);
