/* How the operators are written, and how tightly they bind. */
#pragma once

#include "spec/parser.h"

/* As in C, but the operators on bits bind tighter than the comparisons, which are one level. */
enum precedence {
	PRECEDENCE_OR,
	PRECEDENCE_AND,
	PRECEDENCE_COMPARISON,
	PRECEDENCE_BIT_OR,
	PRECEDENCE_BIT_XOR,
	PRECEDENCE_BIT_AND,
	PRECEDENCE_SHIFT,
	PRECEDENCE_SUM,
	PRECEDENCE_PRODUCT,
	PRECEDENCE_UNARY,
};

struct operator_row {
	const char *name;
	enum precedence precedence;
};

extern const struct operator_row operator_rows[OPERATORS];

/* The longest operator of two operands that is at the cursor; OPERATORS if there is none. */
enum operator_kind parser_binary_operator(const struct parser *parser);
/* The error for a cursor that is after an operand, where `closing` or an operator should be. */
struct error *parser_missing_operator(const struct parser *parser, const char *closing) MUST_CHECK;
