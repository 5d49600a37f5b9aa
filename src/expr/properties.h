/* What holds for every node of one kind of expression. */
#pragma once

#include "expr/expr.h"

struct expr_properties {
	uint8_t operands;   /* 1: `left`; 2: `right` too; 3: `condition` too */
	const char *symbol; /* of a binary operation, as people read it */
	bool is_binary;     /* computed from the numbers of `left` and `right` alone */
	bool is_comparison; /* a binary operation that gives 1 or 0 */
	bool has_sign;      /* `is_signed` changes the result */
	bool can_fail;      /* even if no operand does */
	bool hides_failure; /* it gives a number even if an operand fails */
};

struct expr_properties expr_properties(enum expr_kind kind);
/* Whether computing the tree may give a failure. NULL gives none. */
bool expr_can_fail(const struct expr *expr);
/* "pid" for TASK_PID, as a spec has it after "$". */
extern const char *const task_field_names[TASK_FIELDS];
