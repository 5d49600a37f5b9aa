/* How the structs of a plan map to JSON. Writing and reading both follow these tables. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "plan/plan.h"

enum shape_kind {
	SHAPE_TEXT,
	SHAPE_FLAG,
	/* Two flags that together give an enum site_kind. */
	SHAPE_RETURN_FLAG,
	SHAPE_ENTRY_FLAG,
	SHAPE_TRACEPOINT_FLAG,
	SHAPE_U32,
	SHAPE_U64,
	SHAPE_CHOICE, /* an enum, by name */
	SHAPE_EXPR,
	SHAPE_CAPTURE,
	SHAPE_LAYOUT,
	SHAPE_RECORD,
	SHAPE_LIST, /* a VECTOR */
};

struct json_shape {
	enum shape_kind kind;
	size_t size;
	const char *const *choices;        /* up to a NULL */
	const struct json_member *members; /* up to one with no key */
	const struct json_shape *item;
};

struct json_member {
	const char *key;
	size_t offset;
	const struct json_shape *shape;
	bool is_required; /* any other is left out when it is zero */
};

/* What any VECTOR looks like, to be copied to and from one. */
typedef VECTOR(char) any_vector;

extern const struct json_shape plan_shape;

/*
 * An expression or a capture is an array: its name, then a part for each letter of `parts`.
 *   n number   z size   i image   t name   c condition   l left or source   r right or length
 *   p capture
 * The name takes ".signed", ".glob", ".kernel" or ".user" if `modifiers` has s, g, k or u.
 */
struct operation {
	const char *name, *parts, *modifiers;
};

/*
 * The operations by their kinds, up to one with no name. Constants and registers also have short
 * forms.
 */
extern const struct operation expr_operations[], capture_operations[];

/* Some readers of JSON round larger numbers, so those are written as text, in hex. */
#define LARGEST_EXACT_NUMBER ((INT64_C(1) << 53) - 1)
