/* One instruction to probe, while it is being resolved. */
#pragma once

#include "arch/syscalls.h"
#include "elf/sdt.h"
#include "resolve/image.h"
#include "resolve/object.h"

struct site {
	struct image *image;
	const struct symbol *symbol; /* that holds the instruction */
	uint64_t offset;
	const char *function; /* the name that events take */
	const void *identity; /* the same for the sites of one function */
	bool is_return;
	bool is_literal; /* named by its own symbol or address, not as a function of the source */
	bool is_syscall; /* named as sys_NAME */
	bool is_in_syscall;         /* named as sys_NAME+OFFSET */
	bool is_trusted;            /* known to be on an instruction boundary */
	bool is_unnamed;            /* `symbol` is only the start of the text or of a section */
	bool is_tracepoint;         /* `symbol` is its __traceiter_NAME, and `function` its NAME */
	bool is_watch;              /* `symbol` is only a name */
	const struct expr *watched; /* its address */
	uint32_t watched_size;
	struct object written;   /* what $old and $new are, but for their location */
	const char *system;      /* of a tracepoint, or NULL */
	struct code_point point; /* `instance` is NULL where DWARF describes no function */
	const struct instance *inlined_here; /* at an offset, the innermost inlined copy; or NULL */
	const struct sdt_note *sdt;          /* or NULL */
	/* For an entry of 32-bit programs that sys_NAME adds: which it is, and the 64-bit one. */
	const struct syscall_entry *compat;
	const char *call;
	const char *doubt;             /* as in a plan_site */
	struct plan_place place;       /* once it has been checked */
	breakpoint_vector breakpoints; /* then too, at the return of an inlined copy */
	u64_vector exits;              /* the addresses of those at which it is left */
};

typedef VECTOR(struct site) site_vector;

static inline bool site_is_inlined(const struct site *site)
{
	return site->point.instance && site->point.instance->is_inlined;
}

/* Whether the result of an inlined copy is known at some of its exits, or with `all` at each. */
bool site_knows_result(const struct site *site, bool all);
/* Whether the site is the first instruction of a function that is called. */
bool site_is_entry(const struct site *site);
/* Whether the site is at the entry or the return of a function such as __x64_sys_read. */
bool site_is_syscall_entry(const struct site *site);
/* Whether the site is at a system call's entry for 32-bit programs, such as __ia32_sys_read. */
bool site_is_compat(const struct site *site);
/* How the system call's entry that holds the site is given its arguments. */
struct syscall_entry site_syscall_entry(const struct site *site);
/* The site's name in messages: "vfs_read+0x72". */
const char *site_describe(struct arena *arena, const struct site *site);
