/* Writes out the key of a row of totals, in the format that will be printed. */
#pragma once

#include "output/value.h"

/* In a text key, it ends each cell; the lines of any stacks follow the last. Values escape it. */
#define CELL_END "\t"

struct key_printer {
	const struct plan *plan;
	enum output_format format;
	struct value_printer values;
};

static inline bool key_is_stack(const struct aggregation_key *key)
{
	return key->kind == KEY_STACK || key->kind == KEY_USER_STACK;
}

/*
 * Appends the key, a zero byte and the row's mark, which keeps sure hits and uncertain ones apart.
 * In JSON the key is a member, and the mark is the members that flag it.
 */
void add_row_key(struct text *out, struct key_printer *printer, const struct hit *hit);
