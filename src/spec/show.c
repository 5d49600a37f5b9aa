#include "spec/show.h"

#include "base/suggest.h"

const struct show_name show_names[] = {
	{"u32", SHOW_UNSIGNED, 32},
	{"u64", SHOW_UNSIGNED, 64},
	{"u16", SHOW_UNSIGNED, 16},
	{"u8", SHOW_UNSIGNED, 8},
	{"u", SHOW_UNSIGNED, 0},
	{"s32", SHOW_SIGNED, 32},
	{"s64", SHOW_SIGNED, 64},
	{"s16", SHOW_SIGNED, 16},
	{"s8", SHOW_SIGNED, 8},
	{"s", SHOW_SIGNED, 0},
	{"x32", SHOW_HEX, 32},
	{"x64", SHOW_HEX, 64},
	{"x16", SHOW_HEX, 16},
	{"x8", SHOW_HEX, 8},
	{"x", SHOW_HEX, 0},
	{"be16", SHOW_BIG_ENDIAN, 16},
	{"be32", SHOW_BIG_ENDIAN, 32},
	{"be64", SHOW_BIG_ENDIAN, 64},
	{"char", SHOW_CHAR, 0},
	{"string", SHOW_STRING, 0},
	{"ustring", SHOW_USTRING, 0},
	{"symbol", SHOW_SYMBOL, 0},
	{"symstr", SHOW_SYMSTR, 0},
	{"%pd", SHOW_DENTRY_NAME, 0},
	{"%pD", SHOW_FILE_NAME, 0},
	{"errno", SHOW_ERRNO, 0},
	{"path", SHOW_PATH, 0},
	{"ipv4", SHOW_IPV4, 0},
	{"ipv6", SHOW_IPV6, 0},
	{"hex", SHOW_BYTES, 0},
	{"o", SHOW_OCTAL, 0},
	{"enum", SHOW_ENUM, 0},
	{"flags", SHOW_FLAGS, 0},
	{"duration", SHOW_DURATION, 0},
	{"sockaddr", SHOW_SOCKADDR, 0},
	{"sock", SHOW_SOCK, 0},
	{"packet", SHOW_PACKET, 0},
	{"fd", SHOW_FD, 0},
	{"raw", SHOW_RAW, 0},
	{NULL, SHOW_DEFAULT, 0},
};

static struct error *unknown_type(const struct parser *parser, const char *name, struct span span)
{
	/* What other languages call some of our types. */
	static const char *const habits[][2] = {
		{"str", "string"}, {"%s", "string"},  {"int", "s32"},     {"i32", "s32"},
		{"long", "s64"},   {"i64", "s64"},    {"uint", "u32"},    {"unsigned", "u"},
		{"ptr", "x64"},    {"%p", "x64"},     {"%pS", "symbol"},  {"sym", "symbol"},
		{"octal", "o"},    {"skb", "packet"}, {"socket", "sock"}, {"signal", "enum(SIG)"},
	};
	struct suggestion suggestion = {.wanted = name};
	struct error *error = *name ? parser_error(parser, span, "unknown type '%s'", name)
				    : parser_expected(parser, "a type after ':'");

	for (const struct show_name *known = show_names; known->name; known++)
		suggestion_offer(&suggestion, known->name);
	for (size_t i = 0; i < ARRAY_SIZE(habits); i++)
		if (equals(habits[i][0], name))
			suggestion.best = habits[i][1];
	hint_suggestion(error, "", suggestion.best);
	error_hint(error, "numbers: u8..u64 s8..s64 x8..x64 u s x o be16..be64 char bW@O/C");
	error_hint(error, "names: errno enum(PREFIX) flags(PREFIX) duration symbol symstr");
	error_hint(error, "networks: ipv4 ipv6 sockaddr sock packet");
	return error_hint(
		error, "others: string ustring string(LENGTH) hex(LENGTH) path fd %%pd %%pD raw");
}

static struct error *parse_bitfield(struct parser *parser, struct show *show)
{
	uint32_t start = parser->at++;
	uint64_t width, offset, bits;

	TRY(parser_number(parser, "the width of the bitfield", &width));
	if (!parser_accept(parser, "@"))
		return parser_expected(parser, "'@'");
	TRY(parser_number(parser, "the offset of the bitfield", &offset));
	if (!parser_accept(parser, "/"))
		return parser_expected(parser, "'/'");
	TRY(parser_number(parser, "the size of the container", &bits));
	if (bits != 8 && bits != 16 && bits != 32 && bits != 64)
		return parser_error(parser, parser_since(parser, start),
				    "a bitfield's container has 8, 16, 32 or 64 bits");
	if (!width || width > bits || offset > bits - width)
		return parser_error(parser, parser_since(parser, start),
				    "the bitfield is empty, or does not fit in its container");
	show->kind = SHOW_BITFIELD;
	show->bit_width = (uint32_t)width;
	show->bit_offset = (uint32_t)offset;
	show->bits = (uint32_t)bits;
	return NULL;
}

struct error *parse_type_name(struct parser *parser, struct show *show)
{
	uint32_t start = parser->at;

	if (parser_peek(parser) == 'b' && is_digit(parser_rest(parser)[1]))
		return error_hint(parse_bitfield(parser, show),
				  "write bWIDTH@OFFSET/CONTAINER, in bits: b4@8/32");
	parser_accept(parser, "%");
	parser_word(parser);
	const char *name = parser_copy(parser, parser_since(parser, start));

	for (const struct show_name *known = show_names; known->name; known++) {
		if (equals(known->name, name)) {
			show->kind = known->kind;
			show->bits = known->bits;
			return NULL;
		}
	}
	return unknown_type(parser, name, parser_since(parser, start));
}

/* How many more colons than question marks there are, from the cursor to the closing bracket. */
static int spare_colons(const struct parser *parser)
{
	int spare = 0, depth = 0;
	char quote = 0;

	for (const char *c = parser_rest(parser); *c && depth >= 0; c++) {
		if ((quote && *c == '\\' && c[1]) || (!quote && starts_with(c, "::")))
			c++;
		else if (quote ? *c == quote : is_one_of(*c, "\"'"))
			quote = (char)(quote ? 0 : *c);
		else if (!quote && is_one_of(*c, "()[]"))
			depth += is_one_of(*c, "([") ? 1 : -1;
		else if (!quote && !depth)
			spare += (*c == ':') - (*c == '?');
	}
	return spare;
}

bool parser_at_type(const struct parser *parser)
{
	struct parser ahead = *parser;

	if (!parser_accept(&ahead, ":"))
		return false;
	if (!parser->choices)
		return true;

	CLEANUP_ERROR struct error *error = parse_type_name(&ahead, &(struct show){0});

	return !error && spare_colons(parser) > (int)parser->choices;
}
