/* USDT operands as compilers write them for arm64: "x0", "[sp, 16]", "[x1, w2, sxtw 2]", "5". */
#include <ctype.h>

#include "arch/aarch64/aarch64.h"
#include "arch/registers.h"
#include "arch/sdt_parser.h"

static char peek(struct sdt_parser *parser)
{
	parser->at += strspn(parser->at, " ");
	return *parser->at;
}

/* False, with nothing taken, if no general register is next. */
static bool accept_register(struct sdt_parser *parser, const struct expr **out)
{
	const char *start = parser->at;
	uint32_t number, bits;

	peek(parser);

	const char *name = sdt_take_word(parser);

	if (equals(name, "xzr") || equals(name, "wzr")) {
		*out = expr_constant(parser->arena, 0);
	} else if (register_by_name(name, &number, &bits)) {
		*out = expr_leaf(parser->arena, EXPR_REGISTER, number);
		if (bits < 64)
			*out = expr_bits(parser->arena, *out, 0, bits, false);
	} else {
		parser->at = start;
	}
	return parser->at != start;
}

static struct error *parse_number(struct sdt_parser *parser, const struct expr **out)
{
	sdt_accept(parser, '#');
	peek(parser);
	return sdt_parse_sum(parser, out);
}

/* What may follow an index: ", lsl 3", ", sxtw" or ", uxtw #2". */
static struct error *parse_scaling(struct sdt_parser *parser, const struct expr **index)
{
	const struct expr *shift;

	if (!sdt_accept(parser, ','))
		return NULL;
	peek(parser);

	const char *how = sdt_take_word(parser);

	if (equals(how, "sxtw"))
		*index = expr_bits(parser->arena, *index, 0, 32, true);
	else if (!equals(how, "uxtw") && !equals(how, "lsl"))
		return sdt_not_understood(parser);
	if (peek(parser) == ']')
		return NULL;
	TRY(parse_number(parser, &shift));
	*index = expr_binary(parser->arena, EXPR_SHIFT_LEFT, false, *index, shift);
	return NULL;
}

/* With ":lo12:", the base holds the page of the symbol, so the two give its address. */
static struct error *parse_offset(struct sdt_parser *parser, const struct expr **address)
{
	static const char low_bits[] = ":lo12:";
	const struct expr *offset;

	sdt_accept(parser, '#');
	if (starts_with(parser->at, low_bits)) {
		parser->at += strlen(low_bits);
		return sdt_parse_sum(parser, address);
	}
	TRY(accept_register(parser, &offset) ? parse_scaling(parser, &offset)
					     : parse_number(parser, &offset));
	*address = expr_binary(parser->arena, EXPR_ADD, false, *address, offset);
	return NULL;
}

static bool is_vector_register(const char *operand)
{
	return *operand && strchr("bhsdqv", *operand) && isdigit((unsigned char)operand[1]) &&
	       !operand[1 + strspn(operand + 1, "0123456789")];
}

struct error *a64_parse_sdt_operand(struct sdt_parser *parser, uint32_t size,
				    const struct expr **value)
{
	if (is_vector_register(parser->at) || strstr(parser->at, ":tprel")) {
		*value = expr_unavailable();
		parser->at = "";
		return NULL;
	}
	if (!sdt_accept(parser, '['))
		return accept_register(parser, value) ? NULL : parse_number(parser, value);
	if (!accept_register(parser, value))
		return sdt_not_understood(parser);
	if (sdt_accept(parser, ','))
		TRY(parse_offset(parser, value));
	*value = expr_load(parser->arena, *value, size, SPACE_USER);
	return sdt_accept(parser, ']') ? NULL : sdt_not_understood(parser);
}
