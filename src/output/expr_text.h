/* Expressions as text for people, as -n shows them. */
#pragma once

#include "base/text.h"
#include "expr/expr.h"

/* Appends the expression in nearly the syntax of a raw fetch: "+8(%di)", "%bx+40", "entry(%si)". */
void expr_describe(const struct expr *expr, struct text *out);
