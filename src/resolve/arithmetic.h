/* C's operators on numbers and pointers, with its conversions. */
#pragma once

#include "resolve/operand.h"

/* For every operator of two operands but the comparisons, && and ||. */
struct error *scope_arithmetic(struct scope *scope, enum operator_kind kind, struct operand *left,
			       struct operand *right, struct object *out) MUST_CHECK;
/* For ~, - and +. */
struct error *scope_unary(struct scope *scope, enum operator_kind kind, struct operand *operand,
			  struct object *out) MUST_CHECK;
/* `condition` ? `left` : `right` */
struct error *scope_choice(struct scope *scope, const struct expr *condition, struct operand *left,
			   struct operand *right, struct object *out) MUST_CHECK;
/*
 * C's usual arithmetic conversions, on two numbers that have been read. Gives their common type, or
 * NULL if one has none: that is an unsigned word, and so is the result.
 */
const struct type *convert_operands(struct arena *arena, struct operand *left,
				    struct operand *right);
