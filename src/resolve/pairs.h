/* Tells which specs make up each pair. */
#pragma once

#include "resolve/start_values.h"

/* Zeroed, it is empty. */
struct pair_set {
	VECTOR(struct pair *) pairs;
};

/* For each spec in turn. Gives the pair that it starts, or NULL. */
struct pair *pairs_add_start(struct arena *arena, struct pair_set *set, const struct spec *spec,
			     uint32_t index, draft_vector *drafts);
/* For each spec, once all starts are added. `*out` is the pair that it ends, or NULL. */
struct error *pairs_add_end(struct arena *arena, struct pair_set *set, const struct spec *spec,
			    draft_vector *drafts, struct pair **out) MUST_CHECK;
