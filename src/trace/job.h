/* The jobs of a site. */
#pragma once

#include "trace/compile.h"
#include "trace/options.h"

enum {
	/* Text and bytes beyond this many in one hit are cut. */
	RECORD_TEXT_LIMIT = 128 << 10
};

/* A plan, and what else its jobs depend on. The options have their defaults filled in. */
struct job_source {
	const struct plan *plan;
	const struct trace_options *options;
	struct images *images;
};

/* What the jobs of all sites need in the maps that they share. */
struct job_needs {
	size_t items_size; /* the most that a record or a key can hold, were nothing cut */
	size_t item_count;
	size_t item_room; /* the most that one operation writes */
	size_t entry_values;
	bool has_pairs, has_paths, has_dentry_paths;
};

/*
 * Adds the site's job to `code`, and to `companions` a job for its function's entry if it needs
 * one. With `counts_calls` it does.
 */
struct error *job_compile(const struct job_source *source, uint32_t site, bool is_trampoline,
			  bool counts_calls, struct code *code, struct code *companions) MUST_CHECK;
/* Fails as job_compile() would for any site. */
struct error *job_measure(const struct job_source *source, struct job_needs *needs) MUST_CHECK;

/* Where a site's companion goes. */
static inline const struct plan_place *site_entry(const struct plan_site *site)
{
	return site->is_entry || site->is_return ? &site->place : &site->entry;
}

/* "vfs_read+0x12", "vfs_read%return", "dummy:dummy_xmit". */
const char *site_label(struct arena *arena, const struct plan *plan, const struct plan_site *site);
