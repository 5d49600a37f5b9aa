/* One spec's sites with their values and filters, on the way into a plan. */
#pragma once

#include "base/table.h"
#include "resolve/scope.h"

struct draft {
	struct scope scope;
	struct plan_site site; /* in the resolver's arena; its indexes are not set */
	bool is_dropped;
};

typedef VECTOR(struct draft) draft_vector;

/* values.c: a draft for each of the finder's sites, less those that a glob has to skip. */
struct error *draft_sites(struct finder *finder, draft_vector *drafts) MUST_CHECK;
/* links.c: fills in which ways of attaching would give the same values as the PMU. */
struct error *draft_allow_links(struct draft *draft) MUST_CHECK;
/* commit.c: copies the drafts of one spec into the plan, and names their events. */
struct error *plan_add_drafts(struct resolver *resolver, struct plan *plan,
			      struct table *event_names, const draft_vector *drafts) MUST_CHECK;
/* layout.c: the offsets from `image`, for those fields that are not known yet. */
struct error *layout_fill(struct resolver *resolver, struct image *image,
			  struct kernel_layout *layout) MUST_CHECK;
