/* Generates, loads and links the programs for sites of one attach type that can share them. */
#pragma once

#include "attach/link.h"

/* What attaching needs. Set all but the last two members, and `unlinked`. */
/* Of its load's `entry_sites` and `patterns`, only whether they are NULL still means anything. */
struct unlinked_program {
	struct load load;
	struct loaded_program program;
};

struct attach_context {
	const struct code_source *source;
	const struct router *router;
	const struct maps *maps;
	struct linking linking;
	VECTOR(struct unlinked_program) unlinked;
	bool has_asked_of_links, links_report_misses;
};

/* All returns, or none; all by their breakpoints, or none. A trampoline takes only one. */
struct site_group {
	const struct attach_type *type;
	const uint32_t *sites;
	size_t count;
};

/* An error is about all of the sites; what the kernel said of each is in its state's `failure`. */
struct error *group_attach(struct attach_context *context, const struct site_group *group)
	MUST_CHECK;
