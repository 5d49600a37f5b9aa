/* What a plain name means: a variable, one of the spec's values, or a constant. */
#pragma once

#include "resolve/operand.h"

/* A value of the spec whose name is being read. Inside it, that name means something else. */
struct expansion {
	const struct spec_value *value;
	const struct expansion *outer;
};

struct name_query {
	const struct fetch *fetch;
	bool is_tested; /* it is an operand in a filter, where the names of values come first */
	const struct operand *beside; /* the other side of a comparison, or NULL */
	const struct fetch *step;     /* that starts from it, or NULL */
};

/* Either `value` is set, or `object`. */
struct meaning {
	struct object object;
	const struct spec_value *value;
	const struct hidden_variable *hidden; /* by that value */
};

struct error *scope_look_up(struct scope *scope, const struct name_query *query,
			    struct meaning *out) MUST_CHECK;
