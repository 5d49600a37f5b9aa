#include "arch/sdt_parser.h"

#include <ctype.h>

struct error *sdt_not_understood(const struct sdt_parser *parser)
{
	return error_new("the USDT argument '%s' is not understood", parser->text);
}

bool sdt_accept(struct sdt_parser *parser, char c)
{
	parser->at += strspn(parser->at, " ");
	if (*parser->at != c)
		return false;
	parser->at++;
	return true;
}

const char *sdt_take_word(struct sdt_parser *parser)
{
	const char *start = parser->at;

	while (isalnum((unsigned char)*parser->at) || (*parser->at && strchr("_.$", *parser->at)))
		parser->at++;
	return arena_strndup(parser->arena, start, (size_t)(parser->at - start));
}

struct error *sdt_parse_term(struct sdt_parser *parser, const struct expr **out)
{
	const char *word = sdt_take_word(parser);
	char *end;

	if (!*word)
		return sdt_not_understood(parser);
	if (isdigit((unsigned char)*word)) {
		*out = expr_constant(parser->arena, strtoull(word, &end, 0));
		return *end ? sdt_not_understood(parser) : NULL;
	}
	parser->has_symbol = true;
	*out = parser->symbols->address(parser->symbols->context, word);
	if (!*out)
		return error_new("the USDT argument '%s' needs the symbol %s, which is stripped or "
				 "not unique",
				 parser->text, word);
	return NULL;
}

struct error *sdt_parse_sum(struct sdt_parser *parser, const struct expr **out)
{
	*out = expr_constant(parser->arena, 0);
	for (int terms = 0; *parser->at != '('; terms++) {
		bool is_negative = sdt_accept(parser, '-');
		const struct expr *term = NULL;

		if (!is_negative && !sdt_accept(parser, '+') && terms)
			break;
		if (terms == EXPR_MAX_DEPTH / 2)
			return sdt_not_understood(parser);
		TRY(sdt_parse_term(parser, &term));
		*out = expr_binary(parser->arena, is_negative ? EXPR_SUBTRACT : EXPR_ADD, false,
				   *out, term);
	}
	return NULL;
}
