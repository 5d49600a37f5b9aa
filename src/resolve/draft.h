/* One spec's sites with their values and filters, on the way into a plan. */
#pragma once

#include "resolve/scope.h"

enum key_part_kind {
	KEY_IS_WORD, /* of no known type */
	KEY_IS_INTEGER,
	KEY_IS_POINTER,
	KEY_IS_TEXT,
	KEY_IS_THREAD,
	KEY_PART_KINDS,
};

/* What a part of a pair's key is. Zeroed, it has failed at this site. */
struct key_part {
	bool is_address; /* a pointer, or a number that is meant as one */
	enum key_part_kind kind;
	uint32_t bits;
	const struct type *target; /* of a pointer */
	const char *text, *type_name;
};

typedef VECTOR(struct key_part) key_part_vector;

struct draft {
	struct scope scope;
	struct plan_site site; /* in the resolver's arena; its indexes are not set */
	key_part_vector start_key, end_key;
	struct table types; /* at a start: those of its values, by their names */
	bool is_dropped;
};

typedef VECTOR(struct draft) draft_vector;
