/* What the resolver is asked: its options, and the specs with their targets. */
#pragma once

#include <sys/types.h>

#include "plan/plan.h"

enum {
	DEFAULT_MAX_PROBES = 1024
};

struct resolver_options {
	const char *vmlinux, *symfs, *btf, *source_directory; /* each may be NULL */
	bool no_dwarf, no_btf, no_inlines;
	bool will_trace;      /* every image must then be the one that is running */
	bool will_save;       /* the plan must then hold on other machines */
	bool only_defines;    /* for -D, which needs no attach type and no layout */
	bool wants_no_advice; /* errors are thrown away, so no search is worth making for one */
	uint32_t max_probes;
	enum call_view view;
	string_vector excluded; /* globs of the functions that a glob or a search leaves out */
	string_vector keys; /* what an aggregation names, other than the keys that are built in */
	const pid_t *pids;  /* -x means the file that these processes map */
	size_t pid_count;
};

enum target_kind {
	TARGET_KERNEL,
	TARGET_MODULE, /* -m */
	TARGET_USER,   /* -x */
};

struct target {
	enum target_kind kind;
	const char *name; /* as the user wrote it */
};

struct callee {
	const char *module; /* or NULL */
	const char *name;   /* of its symbol */
};

typedef VECTOR(struct callee) callee_vector;

struct request {
	const char *text; /* a spec */
	struct target target;
	const char *origin; /* "FILE:LINE" for one from --file, else NULL */
	bool is_bare;       /* a word of the command line, with no option before it */
	enum call_role role;
	/* Unless it is NULL, these take the place of the point. With none, all of the kernel does.
	 */
	const callee_vector *callees;
	const char *advice; /* a hint for the error if it fails, or NULL */
};

typedef VECTOR(struct request) request_vector;
