/* Resolves a spec's values and filter at each of its sites. */
#pragma once

#include "resolve/draft.h"
#include "resolve/finder.h"

/* Appends a draft for each of the finder's sites, less those that a glob has to skip. */
struct error *draft_sites(struct finder *finder, draft_vector *drafts) MUST_CHECK;
/* A name for each of the spec's values, NULL for $params and $vars. Given names go first. */
void name_values(struct arena *arena, const struct spec *spec, string_vector *names);
