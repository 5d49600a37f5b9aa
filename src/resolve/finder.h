/* The state of the search for one spec's sites: those found so far, and those passed over. */
#pragma once

#include "base/table.h"
#include "resolve/site.h"
#include "spec/tree.h"

/* What a spec passes over, by cause. */
struct skipped_sites {
	const char *cause;
	string_vector names;
};

typedef VECTOR(struct skipped_sites) skipped_vector;

/* The search for one spec's sites. */
struct finder {
	struct resolver *resolver;
	const struct request *request; /* NULL in a search that is for no plan */
	struct target target;
	const struct spec *spec;
	struct pair *after; /* the pair that the spec ends, once its sites are found; or NULL */
	site_vector sites;
	skipped_vector skipped;
	struct table unseen;    /* by a site's `function`, why some of its calls pass no site */
	struct table lines;     /* under FUNC:*, the identity of each line */
	const char *all_unseen; /* why some calls of every function that was found pass no site */
	bool has_excluded;      /* drop_unwanted_sites() has taken some */
	bool names_something;   /* the point does, even if that cannot be probed */
};

static inline enum call_role finder_role(const struct finder *finder)
{
	return finder->request ? finder->request->role : ROLE_INNER;
}

static inline bool finder_is_step(const struct finder *finder)
{
	return finder->resolver->options.view == CALLS_STEP && finder_role(finder) == ROLE_INNER;
}

/* The image that the point's MODULE: names, else the target's. */
struct error *finder_image(struct finder *finder, struct image **out) MUST_CHECK;
/* Takes how one reading fared, keeps the more useful error, and says whether to try no other. */
bool finder_prefer(const struct finder *finder, struct error *failure, struct error **error);

void finder_skip(struct finder *finder, const char *cause, const char *name);
/* Records that some calls of the function will pass none of its sites. */
void finder_mark_unseen(struct finder *finder, const char *function, const char *reason);
void finder_mark_merged_passes(struct finder *finder, const struct site *site);
/* Why some calls of the site's function pass no site, or NULL. */
const char *finder_unseen(const struct finder *finder, const struct site *site);
/* Tells the user what was skipped. */
void finder_report_skipped(struct finder *finder);

/* Adds a site at `site.point.address`, filling in its symbol if it has none. */
void finder_add_point(struct finder *finder, struct site site);
/* Adds a site `offset` bytes into a symbol, with what DWARF says of that place. */
struct error *finder_add_symbol(struct finder *finder, struct site site) MUST_CHECK;
