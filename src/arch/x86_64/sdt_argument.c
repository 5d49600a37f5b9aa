/* USDT operands in the syntax of AT&T: "-20(%rbp)". */
#include "arch/registers.h"
#include "arch/sdt_parser.h"
#include "arch/x86_64/x86_64.h"

/*
 * Reads the register after a "%". For 16 bits, "ax" gives all of the register: the argument's size
 * says how much counts.
 */
static struct error *parse_register(struct sdt_parser *parser, const struct expr **out)
{
	const char *name = sdt_take_word(parser);
	bool is_high_byte = strlen(name) == 2 && name[1] == 'h';
	uint32_t number, bits;

	if (is_high_byte)
		name = arena_printf(parser->arena, "%cx", name[0]);
	if (!register_by_name(name, &number, &bits))
		return sdt_not_understood(parser);
	*out = expr_leaf(parser->arena, EXPR_REGISTER, number);
	if (is_high_byte)
		*out = expr_bits(parser->arena, *out, 8, 8, false);
	else if (bits < 64)
		*out = expr_bits(parser->arena, *out, 0, bits, false);
	return NULL;
}

/* DISPLACEMENT(BASE,INDEX,SCALE), of which any part may be missing. */
static struct error *parse_address(struct sdt_parser *parser, const struct expr **out)
{
	struct arena *arena = parser->arena;
	const struct expr *base = NULL, *index = NULL, *scale = expr_constant(arena, 1);

	TRY(sdt_parse_sum(parser, out));
	if (!sdt_accept(parser, '('))
		return NULL;
	/* The assembler would have made a symbol relative to %rip, so the two give its address. */
	if (equals(parser->at, "%rip)")) {
		parser->at = "";
		return parser->has_symbol ? NULL : sdt_not_understood(parser);
	}
	if (sdt_accept(parser, '%')) {
		TRY(parse_register(parser, &base));
		*out = expr_binary(arena, EXPR_ADD, false, base, *out);
	}
	if (sdt_accept(parser, ',')) {
		if (!sdt_accept(parser, '%'))
			return sdt_not_understood(parser);
		TRY(parse_register(parser, &index));
		if (sdt_accept(parser, ','))
			TRY(sdt_parse_term(parser, &scale));
		*out = expr_binary(arena, EXPR_ADD, false, *out,
				   expr_binary(arena, EXPR_MULTIPLY, false, index, scale));
	}
	return sdt_accept(parser, ')') ? NULL : sdt_not_understood(parser);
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

struct error *x86_parse_sdt_operand(struct sdt_parser *parser, uint32_t size,
				    const struct expr **value)
{
	if (is_out_of_reach(parser->at)) {
		*value = expr_unavailable();
		parser->at = "";
		return NULL;
	}
	if (sdt_accept(parser, '%'))
		return parse_register(parser, value);
	if (sdt_accept(parser, '$'))
		return sdt_parse_sum(parser, value);
	TRY(parse_address(parser, value));
	*value = expr_load(parser->arena, *value, size, SPACE_USER);
	return NULL;
}
