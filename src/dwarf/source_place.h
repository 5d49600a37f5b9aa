/* Places in the source, as the code of a body has them, and their order. */
#pragma once

#include "dwarf/statements.h"

struct source_place {
	const struct copy *copy;
	uint32_t line; /* 0 if it is not known */
};

struct source_place body_place_at(struct body *body, uint32_t node);
/* In the innermost function that has both. A place that is not known comes first. */
bool place_comes_before(struct source_place a, struct source_place b);
/* Whether `inner` is that place, or in a copy that it calls. */
bool place_is_on_line(struct source_place inner, struct source_place place);
bool statement_is_at(const struct statement *statement, struct source_place place);
