#include "spec/condition.h"

#include "spec/cast.h"
#include "spec/show.h"

/* Of two operators that start alike, the longer comes first. */
const struct binary_operator binary_operators[] = {
	{"||", CONDITION_OR, PRECEDENCE_OR},
	{"&&", CONDITION_AND, PRECEDENCE_AND},
	{"==", CONDITION_EQUAL, PRECEDENCE_COMPARISON},
	{"!=", CONDITION_NOT_EQUAL, PRECEDENCE_COMPARISON},
	{"<=", CONDITION_LESS_EQUAL, PRECEDENCE_COMPARISON},
	{">=", CONDITION_GREATER_EQUAL, PRECEDENCE_COMPARISON},
	{"<", CONDITION_LESS, PRECEDENCE_COMPARISON},
	{">", CONDITION_GREATER, PRECEDENCE_COMPARISON},
	{"~", CONDITION_GLOB, PRECEDENCE_COMPARISON},
	{"&", CONDITION_BIT_AND, PRECEDENCE_BIT_AND},
	{NULL, CONDITION_VALUE, PRECEDENCE_OPERAND},
};

static struct error *parse_level(struct parser *parser, enum precedence level,
				 const struct condition **out);

/* Whether the "(" at the cursor holds a condition. It holds a fetch if more of one follows it. */
static bool at_group(const struct parser *parser)
{
	struct parser ahead = *parser;
	uint32_t depth = 0;
	char quote = 0;

	if (parser_peek(parser) != '(' || parser_at_cast(parser))
		return false;
	do {
		char c = ahead.text[ahead.at++];

		if (!c)
			return true;
		if (quote && c == '\\' && parser_peek(&ahead))
			ahead.at++;
		else if (quote ? c == quote : is_one_of(c, "\"'"))
			quote = (char)(quote ? 0 : c);
		else if (!quote)
			depth += (c == '(') - (c == ')');
	} while (depth);
	parser_skip_space(&ahead);
	return !is_one_of(parser_peek(&ahead), ".[:@") && !starts_with(parser_rest(&ahead), "->");
}

static struct error *parse_operand(struct parser *parser, const struct condition **out)
{
	struct condition condition = {.kind = CONDITION_VALUE};

	parser_skip_space(parser);
	uint32_t start = parser->at;

	if (at_group(parser)) {
		TRY(parser_descend(parser));
		parser_open(parser);
		TRY(parse_level(parser, PRECEDENCE_OR, out));
		parser->depth--;
		return parser_close(parser, ")");
	}
	if (!starts_with(parser_rest(parser), "!=") && parser_accept(parser, "!")) {
		condition.kind = CONDITION_NOT;
		TRY(parser_descend(parser));
		TRY(parse_operand(parser, &condition.left));
		parser->depth--;
	} else {
		TRY(parse_typed_fetch(parser, &condition.value));
		if (++parser->terms > SPEC_MAX_TERMS)
			return parser_error(parser, condition.value.span,
					    "the filter has more terms than the limit of %d",
					    SPEC_MAX_TERMS);
	}
	condition.span = parser_since(parser, start);
	*out = arena_copy(parser->arena, &condition, sizeof(condition));
	return NULL;
}

static enum precedence next_tighter(enum precedence level)
{
	switch (level) {
	case PRECEDENCE_OR:
		return PRECEDENCE_AND;
	case PRECEDENCE_AND:
		return PRECEDENCE_COMPARISON;
	case PRECEDENCE_COMPARISON:
		return PRECEDENCE_BIT_AND;
	case PRECEDENCE_BIT_AND:
	case PRECEDENCE_OPERAND:
		break;
	}
	return PRECEDENCE_OPERAND;
}

/* Takes the next operator if it is of this level. */
static const struct binary_operator *take_operator(struct parser *parser, enum precedence level)
{
	const struct binary_operator *found = binary_operators;
	struct parser ahead = *parser;

	parser_skip_space(&ahead);
	while (found->name && !parser_accept(&ahead, found->name))
		found++;
	if (found->precedence != level)
		return NULL;
	parser->at = ahead.at;
	return found;
}

static struct error *missing_operator(const struct parser *parser)
{
	struct error *error = parser_expected(parser, "an operator or the end of the filter");
	const char *rest = parser_rest(parser);

	if (*rest == '=')
		return error_hint(error, "compare with ==, or match a glob with ~");
	if (starts_with(rest, "!~"))
		return error_hint(error, "write !(A ~ \"GLOB\")");
	if (is_name_start(*rest))
		return error_hint(error,
				  "join tests with && and ||; values to print go before 'if'");
	return error_hint(error, "the operators are ! & == != < <= > >= ~ && ||");
}

static struct error *parse_level(struct parser *parser, enum precedence level,
				 const struct condition **out)
{
	if (level == PRECEDENCE_OPERAND)
		return parse_operand(parser, out);
	parser_skip_space(parser);
	uint32_t start = parser->at;
	const struct binary_operator *found;

	TRY(parse_level(parser, next_tighter(level), out));
	for (bool is_first = true; (found = take_operator(parser, level)); is_first = false) {
		struct condition condition = {.kind = found->kind, .left = *out};

		if (is_one_of(parser->text[parser->at - 1], "<>") &&
		    parser_peek(parser) == parser->text[parser->at - 1])
			return error_hint(parser_error(parser, (struct span){parser->at - 1, 2},
						       "a filter cannot shift"),
					  "test bits with &, or take them with the type bW@O/C");
		TRY(parse_level(parser, next_tighter(level), &condition.right));
		condition.span = parser_since(parser, start);
		if (level == PRECEDENCE_COMPARISON && !is_first)
			return error_hint(
				parser_error(parser, condition.span, "comparisons do not chain"),
				"write A < B && B < C");
		*out = arena_copy(parser->arena, &condition, sizeof(condition));
	}
	if (level != PRECEDENCE_OR)
		return NULL;
	struct parser ahead = *parser;

	parser_skip_space(&ahead);
	if (parser_peek(&ahead) && !(parser->brackets && parser_peek(&ahead) == ')'))
		return missing_operator(&ahead);
	return NULL;
}

struct error *parse_condition(struct parser *parser, const struct condition **out)
{
	parser->in_filter = true;
	return parse_level(parser, PRECEDENCE_OR, out);
}
