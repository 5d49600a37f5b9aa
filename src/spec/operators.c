#include "spec/operators.h"

const struct operator_row operator_rows[OPERATORS] = {
	[OPERATOR_NOT] = {"!", PRECEDENCE_UNARY},
	[OPERATOR_COMPLEMENT] = {"~", PRECEDENCE_UNARY},
	[OPERATOR_NEGATE] = {"-", PRECEDENCE_UNARY},
	[OPERATOR_PLUS] = {"+", PRECEDENCE_UNARY},
	[OPERATOR_MULTIPLY] = {"*", PRECEDENCE_PRODUCT},
	[OPERATOR_DIVIDE] = {"/", PRECEDENCE_PRODUCT},
	[OPERATOR_REMAINDER] = {"%", PRECEDENCE_PRODUCT},
	[OPERATOR_ADD] = {"+", PRECEDENCE_SUM},
	[OPERATOR_SUBTRACT] = {"-", PRECEDENCE_SUM},
	[OPERATOR_SHIFT_LEFT] = {"<<", PRECEDENCE_SHIFT},
	[OPERATOR_SHIFT_RIGHT] = {">>", PRECEDENCE_SHIFT},
	[OPERATOR_BIT_AND] = {"&", PRECEDENCE_BIT_AND},
	[OPERATOR_BIT_XOR] = {"^", PRECEDENCE_BIT_XOR},
	[OPERATOR_BIT_OR] = {"|", PRECEDENCE_BIT_OR},
	[OPERATOR_EQUAL] = {"==", PRECEDENCE_COMPARISON},
	[OPERATOR_NOT_EQUAL] = {"!=", PRECEDENCE_COMPARISON},
	[OPERATOR_LESS] = {"<", PRECEDENCE_COMPARISON},
	[OPERATOR_LESS_EQUAL] = {"<=", PRECEDENCE_COMPARISON},
	[OPERATOR_GREATER] = {">", PRECEDENCE_COMPARISON},
	[OPERATOR_GREATER_EQUAL] = {">=", PRECEDENCE_COMPARISON},
	[OPERATOR_GLOB] = {"~", PRECEDENCE_COMPARISON},
	[OPERATOR_AND] = {"&&", PRECEDENCE_AND},
	[OPERATOR_OR] = {"||", PRECEDENCE_OR},
};

enum operator_kind parser_binary_operator(const struct parser *parser)
{
	enum operator_kind found = OPERATORS;

	for (enum operator_kind kind = OPERATOR_MULTIPLY; kind < OPERATORS; kind++) {
		const char *name = operator_rows[kind].name;

		if (starts_with(parser_rest(parser), name) && (found == OPERATORS || name[1]))
			found = kind;
	}
	return found;
}

struct error *parser_missing_operator(const struct parser *parser, const char *closing)
{
	const char *rest = parser_rest(parser);

	if (!*rest)
		return parser_expected(parser, closing);

	struct error *error =
		parser_expected(parser, arena_printf(parser->arena, "an operator or %s", closing));

	if (*rest == '=')
		return error_hint(error, "compare with ==, or match a glob with ~");
	if (starts_with(rest, "!~"))
		return error_hint(error, "write !(A ~ \"GLOB\")");
	if (*rest == '(')
		return error_hint(error, "nothing can be called but sizeof, container_of, "
					 "this_cpu_ptr and this_cpu_read");
	if (is_name_start(*rest) && parser->in_filter)
		return error_hint(error,
				  "join tests with && and ||; values to print go before 'if'");
	return error_hint(error,
			  "the operators are * / %% + - << >> & ^ | == != < <= > >= ~ && || ?:");
}
