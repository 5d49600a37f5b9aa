/* From the point of a spec to the instructions that it means. */
#pragma once

#include "arch/syscalls.h"
#include "base/table.h"
#include "elf/sdt.h"
#include "resolve/context.h"
#include "spec/spec.h"

struct site {
	struct image *image;
	const struct symbol *symbol; /* that holds the instruction */
	uint64_t offset;
	const char *function; /* the name that events take */
	const void *identity; /* the same for the sites of one function */
	bool is_return;
	bool is_literal; /* named by its own symbol or address, not as a function of the source */
	bool is_syscall; /* named as sys_NAME */
	bool is_in_syscall;      /* named as sys_NAME+OFFSET */
	bool is_trusted;         /* known to be on an instruction boundary */
	bool is_unnamed;         /* `symbol` is only the start of the text or of a section */
	struct code_point point; /* `instance` is NULL where DWARF describes no function */
	const struct instance *inlined_here; /* at an offset, the innermost inlined copy; or NULL */
	const struct sdt_note *sdt;          /* or NULL */
	/* For an entry of 32-bit programs that sys_NAME adds: which it is, and the 64-bit one. */
	const struct syscall_entry *compat;
	const char *call;
	const char *doubt;       /* as in a plan_site */
	struct plan_place place; /* once it has been checked */
};

typedef VECTOR(struct site) site_vector;

static inline bool site_is_inlined(const struct site *site)
{
	return site->point.instance && site->point.instance->is_inlined;
}

/* Whether it is the first instruction of a function that is called. */
bool site_is_entry(const struct site *site);
/* Whether it is at the entry or return of a function such as __x64_sys_read; of a 32-bit one. */
bool site_is_syscall_entry(const struct site *site);
bool site_is_compat(const struct site *site);
/* "vfs_read+0x72" */
const char *site_describe(struct arena *arena, const struct site *site);

/* What a spec passes over, by cause. */
struct skipped {
	const char *cause;
	string_vector names;
};

typedef VECTOR(struct skipped) skipped_vector;

/* The search for one spec's sites. */
struct finder {
	struct resolver *resolver;
	struct target target;
	const struct spec *spec;
	site_vector sites;
	skipped_vector skipped;
	struct table unseen;    /* by a site's `function`, why some of its calls pass no site */
	const char *all_unseen; /* the same for every function that was found */
	bool names_something;   /* even if that cannot be probed */
};

/* Takes the first reading of `finder->spec` that names something, and finds its usable sites. */
struct error *finder_run(struct finder *finder) MUST_CHECK;
/* Takes how one reading fared, keeps the more useful error, and says whether to try no other. */
bool finder_prefer(const struct finder *finder, struct error *failure, struct error **error);
void finder_skip(struct finder *finder, const char *cause, const char *name);
/* Records that some calls of the function will pass none of its sites. */
void finder_mark_unseen(struct finder *finder, const char *function, const char *reason);
/* Why some calls of the site's function pass no site, or NULL. */
const char *finder_unseen(const struct finder *finder, const struct site *site);
/* Tells the user what was skipped. */
void finder_report_skipped(struct finder *finder);

/* Adds a site at `site.point.address`, filling in its symbol if it has none. */
void finder_add_point(struct finder *finder, struct site site);
/* Adds a site `offset` bytes into a symbol, with what DWARF says of that place. */
struct error *finder_add_symbol(struct finder *finder, struct site site) MUST_CHECK;

/* A function for each kind of point, and the checks that all sites then pass. */
struct error *find_function_sites(struct finder *finder) MUST_CHECK;
struct error *find_line_sites(struct finder *finder) MUST_CHECK;
struct error *find_address_sites(struct finder *finder) MUST_CHECK;
struct error *find_sdt_sites(struct finder *finder) MUST_CHECK;
struct error *skip_prologues(struct finder *finder) MUST_CHECK;
struct error *check_sites(struct finder *finder) MUST_CHECK;

/* Whether the point is `_text+N` or `_stext+N`, which stands for an address. */
bool point_is_text_offset(const struct point *point);
/* Why the site cannot be probed, or NULL; `cause` then says it in a word or two. It may move. */
struct error *check_site(struct resolver *resolver, struct site *site, const char **cause)
	MUST_CHECK;
