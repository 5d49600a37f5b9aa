/* One call of a root with the calls inside it: calls/ puts it together, and the output shows it. */
#pragma once

#include "plan/hit.h"
#include "plan/plan.h"

enum {
	CALL_TREE_MAX_DEPTH = 200 /* which JSON readers still take */
};

struct call_node {
	/* Its return. If it has none, only `site` is set, and for the root the task and the time.
	 */
	struct hit hit;
	bool has_returned;
	uint64_t latency_ns;
	bool has_latency;
	int64_t result; /* as a signed number, if `has_result` */
	bool has_result, has_failed;
	struct call_node *parent, *first_child, *last_child, *next;

	const char *via; /* the function that called it, if that is not its parent; else NULL */
	/* What it may have called that has no probe: first those that could have had one. */
	string_vector untraced;
	size_t left_out_count;
	bool has_untraced_pointer;
	bool is_cut; /* it has calls that lie too deep to be shown */

	/* On the path of an error. */
	const char *source,
		*inlined_in; /* of the call: "fs/open.c:12", and the inlined function there */
	const char *doubt;   /* why it may not be on it, or NULL */
};

/* The calls through which an error came, from the root down. */
struct error_path {
	VECTOR(const struct call_node *) calls;
	const char *doubt; /* why the error may not have begun in the last, or NULL */
};

static inline bool is_call_value(const struct plan_value *value)
{
	return equals(value->name, CALL_RESULT) || equals(value->name, CALL_LATENCY);
}
