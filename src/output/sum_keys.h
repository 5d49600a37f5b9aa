/* What the names given to --count-by and --hist mean for a plan. */
#pragma once

#include "base/error.h"
#include "output/style.h"
#include "plan/hit.h"
#include "plan/plan.h"

enum key_kind {
	KEY_VALUE,
	KEY_COMM,
	KEY_PID,
	KEY_CALLER,
	KEY_SITE,
	KEY_STACK,
	KEY_USER_STACK,
};

struct sum_key {
	enum key_kind kind;
	const char *name; /* as shown; no two keys share one */
};

struct sum_keys {
	VECTOR(struct sum_key) shown; /* in the user's order */
	struct sum_request request;   /* the same for the tracer, with the histogram's value */
};

/* Fills zeroed `keys`. The stacks that `style` asks for become keys too. `hist` may be NULL. */
struct error *sum_keys_look_up(struct arena *arena, const struct plan *plan,
			       const string_vector *count_by, const char *hist,
			       const struct output_style *style, struct sum_keys *keys) MUST_CHECK;
