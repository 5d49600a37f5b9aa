/* The expression after "if". */
#pragma once

#include "spec/parser.h"

enum precedence {
	PRECEDENCE_OR,
	PRECEDENCE_AND,
	PRECEDENCE_COMPARISON,
	PRECEDENCE_BIT_AND,
	PRECEDENCE_OPERAND,
};

struct binary_operator {
	const char *name;
	enum condition_kind kind;
	enum precedence precedence;
};

/* The spellings of the operators, up to an entry with no name. */
extern const struct binary_operator binary_operators[];

struct error *parse_condition(struct parser *parser, const struct condition **out) MUST_CHECK;
