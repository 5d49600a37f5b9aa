/* Turns specs into a plan, and answers -F, -L and -V. Results live as long as the resolver. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "kernel/kernel.h"
#include "plan/listing.h"
#include "plan/plan.h"

enum {
	DEFAULT_MAX_PROBES = 1024
};

struct resolver_options {
	const char *vmlinux, *symfs, *btf, *source_directory; /* each may be NULL */
	bool no_dwarf, no_btf, no_inlines;
	bool will_trace;      /* every image must then be the one that is running */
	bool will_save;       /* the plan must then hold on other machines */
	bool only_defines;    /* for -D, which needs no way of attaching and no layout */
	bool wants_no_advice; /* errors are thrown away, so no search is worth making for one */
	uint32_t max_probes;
	const pid_t *pids; /* -x means the file that these processes map */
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

struct request {
	const char *text; /* a spec */
	struct target target;
	const char *origin; /* "FILE:LINE" for one from --file, else NULL */
	bool is_bare;       /* a word of the command line, with no option before it */
	const char *advice; /* a hint for the error if it fails, or NULL */
};

typedef VECTOR(struct request) request_vector;

struct resolver;

/* `kernel` and the options' strings must outlive it. */
struct resolver *resolver_create(struct kernel *kernel, const struct resolver_options *options);
void resolver_destroy(struct resolver *resolver);

/* Fills a zeroed plan, its layout too. The plan does not depend on the resolver afterwards. */
struct error *resolver_plan(struct resolver *resolver, const struct request *requests, size_t count,
			    struct plan *plan) MUST_CHECK;
/* For a stored plan: replaces a layout that is not the running kernel's. */
struct error *resolver_refresh_layout(struct resolver *resolver, struct plan *plan) MUST_CHECK;

/* -F: sorted names that can be probed, "MODULE:FUNC" for modules. `glob` may be NULL. */
struct error *resolver_list_functions(struct resolver *resolver, struct target target,
				      const char *glob, string_vector *names) MUST_CHECK;

struct error *resolver_list_lines(struct resolver *resolver, struct target target,
				  const char *range, line_listing_vector *listings) MUST_CHECK;

struct variable_query {
	const char *point;
	bool externs, ranges;
};

struct error *resolver_list_variables(struct resolver *resolver, struct target target,
				      const struct variable_query *query,
				      variable_listing_vector *listings) MUST_CHECK;
