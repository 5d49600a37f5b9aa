/* $start.NAME: what an end reads of its start, which then has to keep it. */
#pragma once

#include "resolve/draft.h"

/* The specs with one name and a key(), and those that come after() them. */
struct pair {
	const char *name;
	uint32_t number; /* in the plan: that of its first spec */
	VECTOR(draft_vector *) starts;
	VECTOR(draft_vector *) ends;
	VECTOR(struct kept_value *) values;
	uint32_t kept_count;
};

bool pair_has_value(const struct pair *pair, const char *name);
/* The C type of a value that an end has read, or NULL. */
const struct type *start_value_type(const struct pair *pair, const char *name);
/* The value as an operand. */
struct error *scope_start_value(struct scope *scope, const char *name, struct object *out)
	MUST_CHECK;
/* Adds the value to the site, to be shown as its start would show it. Sets all but its name. */
struct error *draft_show_start_value(struct draft *draft, const char *name, struct plan_value *out)
	MUST_CHECK;
