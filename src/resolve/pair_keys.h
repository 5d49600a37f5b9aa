/* The keys of key() and after(), which must be able to match. */
#pragma once

#include "resolve/start_values.h"

/* One expression of a key at one site, as a number. */
struct error *scope_key_part(struct scope *scope, const struct fetch *fetch, struct key_part *part,
			     const struct expr **out) MUST_CHECK;
/* The key of key() and after(EVENT): the thread. */
const struct expr *thread_key_part(struct arena *arena, struct key_part *part);
/* Once all its specs are drafted: checks the pair's keys against each other, and completes them. */
struct error *pair_settle_keys(struct arena *arena, struct pair *pair) MUST_CHECK;
