#include "arch/sdt_argument.h"

#include <ctype.h>

#include "arch/registers.h"

struct operand_parser {
	struct arena *arena;
	const struct sdt_symbols *symbols;
	const char *text, *at;
	bool has_symbol;
};

static struct error *not_understood(const struct operand_parser *parser)
{
	return error_new("the USDT argument '%s' is not understood", parser->text);
}

static bool accept(struct operand_parser *parser, char c)
{
	parser->at += strspn(parser->at, " ");
	if (*parser->at != c)
		return false;
	parser->at++;
	return true;
}

static const char *take_word(struct operand_parser *parser)
{
	const char *start = parser->at;

	while (isalnum((unsigned char)*parser->at) || (*parser->at && strchr("_.$", *parser->at)))
		parser->at++;
	return arena_strndup(parser->arena, start, (size_t)(parser->at - start));
}

/*
 * Reads the register after a "%". For 16 bits, "ax" gives all of the register: the argument's size
 * says how much counts.
 */
static struct error *parse_register(struct operand_parser *parser, const struct expr **out)
{
	const char *name = take_word(parser);
	bool is_high_byte = strlen(name) == 2 && name[1] == 'h';
	uint32_t number, bits;

	if (is_high_byte)
		name = arena_printf(parser->arena, "%cx", name[0]);
	if (!register_by_name(name, &number, &bits))
		return not_understood(parser);
	*out = expr_leaf(parser->arena, EXPR_REGISTER, number);
	if (is_high_byte)
		*out = expr_bits(parser->arena, *out, 8, 8, false);
	else if (bits < 64)
		*out = expr_bits(parser->arena, *out, 0, bits, false);
	return NULL;
}

static struct error *parse_term(struct operand_parser *parser, const struct expr **out)
{
	const char *word = take_word(parser);
	char *end;

	if (!*word)
		return not_understood(parser);
	if (isdigit((unsigned char)*word)) {
		*out = expr_constant(parser->arena, strtoull(word, &end, 0));
		return *end ? not_understood(parser) : NULL;
	}
	parser->has_symbol = true;
	*out = parser->symbols->address(parser->symbols->context, word);
	if (!*out)
		return error_new("the USDT argument '%s' needs the symbol %s, which is stripped or "
				 "not unique",
				 parser->text, word);
	return NULL;
}

/* Numbers and symbols, added and subtracted; 0 if a bracket comes first. */
static struct error *parse_sum(struct operand_parser *parser, const struct expr **out)
{
	*out = expr_constant(parser->arena, 0);
	for (int terms = 0; *parser->at != '('; terms++) {
		bool is_negative = accept(parser, '-');
		const struct expr *term = NULL;

		if (!is_negative && !accept(parser, '+') && terms)
			break;
		if (terms == EXPR_MAX_DEPTH / 2)
			return not_understood(parser);
		TRY(parse_term(parser, &term));
		*out = expr_binary(parser->arena, is_negative ? EXPR_SUBTRACT : EXPR_ADD, false,
				   *out, term);
	}
	return NULL;
}

/* DISPLACEMENT(BASE,INDEX,SCALE), of which any part may be missing. */
static struct error *parse_address(struct operand_parser *parser, const struct expr **out)
{
	struct arena *arena = parser->arena;
	const struct expr *base = NULL, *index = NULL, *scale = expr_constant(arena, 1);

	TRY(parse_sum(parser, out));
	if (!accept(parser, '('))
		return NULL;
	/* The assembler would have made a symbol relative to %rip, so the two give its address. */
	if (equals(parser->at, "%rip)")) {
		parser->at = "";
		return parser->has_symbol ? NULL : not_understood(parser);
	}
	if (accept(parser, '%')) {
		TRY(parse_register(parser, &base));
		*out = expr_binary(arena, EXPR_ADD, false, base, *out);
	}
	if (accept(parser, ',')) {
		if (!accept(parser, '%'))
			return not_understood(parser);
		TRY(parse_register(parser, &index));
		if (accept(parser, ','))
			TRY(parse_term(parser, &scale));
		*out = expr_binary(arena, EXPR_ADD, false, *out,
				   expr_binary(arena, EXPR_MULTIPLY, false, index, scale));
	}
	return accept(parser, ')') ? NULL : not_understood(parser);
}

/* Vector and x87 registers, and the segments that hold thread-local storage. */
static bool is_out_of_reach(const char *operand)
{
	static const char *const starts[] = {"%xmm", "%ymm", "%zmm", "%mm", "%st", "%fs:", "%gs:"};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (starts_with(operand, starts[i]))
			return true;
	return strchr(operand, '@') != NULL;
}

/* Reads the size before an operand: "-4@", "8f@". The oldest notes have none, and mean a word. */
static bool parse_size(struct operand_parser *parser, struct sdt_argument *out)
{
	char *end;
	long size = strtol(parser->at, &end, 10);
	bool is_float = *end == 'f';

	*out = (struct sdt_argument){.size = WORD_SIZE};
	if (end == parser->at || end[is_float] != '@')
		return true;
	parser->at = end + is_float + 1;
	if (size < -2 * WORD_SIZE || size > 2 * WORD_SIZE)
		return false;
	out->size = (uint32_t)labs(size);
	out->is_signed = size < 0;
	out->is_float = is_float;
	return out->size && !(out->size & (out->size - 1));
}

struct error *sdt_argument_parse(struct arena *arena, const char *text,
				 const struct sdt_symbols *symbols, struct sdt_argument *out)
{
	struct operand_parser parser = {
		.arena = arena, .symbols = symbols, .text = text, .at = text};

	if (!parse_size(&parser, out))
		return not_understood(&parser);
	if (out->size > WORD_SIZE || is_out_of_reach(parser.at)) {
		out->size = SMALLER(out->size, WORD_SIZE);
		out->value = expr_unavailable();
		return NULL;
	}
	if (accept(&parser, '%')) {
		TRY(parse_register(&parser, &out->value));
	} else if (accept(&parser, '$')) {
		TRY(parse_sum(&parser, &out->value));
	} else {
		TRY(parse_address(&parser, &out->value));
		out->value = expr_load(arena, out->value, out->size, SPACE_USER);
	}
	return *parser.at ? not_understood(&parser) : NULL;
}
