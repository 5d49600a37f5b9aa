/* Comparisons of numbers and of text. One that could only mislead is refused. */
#pragma once

#include "resolve/operand.h"

/* `*out` gives 1 or 0, or fails as an operand does. */
struct error *scope_compare(struct scope *scope, enum operator_kind kind, struct operand *left,
			    struct operand *right, const struct expr **out) MUST_CHECK;
