/* Resolves a spec's values and filter at each of its sites. */
#pragma once

#include "resolve/draft.h"
#include "resolve/finder.h"

/* Appends a draft for each of the finder's sites, less those that a glob has to skip. */
struct error *draft_sites(struct finder *finder, draft_vector *drafts) MUST_CHECK;
