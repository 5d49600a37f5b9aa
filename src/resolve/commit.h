/* Copies resolved sites into the plan, which then owes nothing to the resolver. */
#pragma once

#include "base/table.h"
#include "resolve/draft.h"

/* Copies the drafts of one spec into the plan, and names their events. */
struct error *plan_add_drafts(struct resolver *resolver, struct plan *plan,
			      struct table *event_names, const draft_vector *drafts) MUST_CHECK;
