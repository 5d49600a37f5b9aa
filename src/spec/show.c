#include "spec/show.h"

#include "base/suggest.h"
#include "spec/fetch.h"

const struct show_name show_names[] = {
	{"u32", SHOW_UNSIGNED, 32},    {"u64", SHOW_UNSIGNED, 64},    {"u16", SHOW_UNSIGNED, 16},
	{"u8", SHOW_UNSIGNED, 8},      {"u", SHOW_UNSIGNED, 0},       {"s32", SHOW_SIGNED, 32},
	{"s64", SHOW_SIGNED, 64},      {"s16", SHOW_SIGNED, 16},      {"s8", SHOW_SIGNED, 8},
	{"s", SHOW_SIGNED, 0},         {"x32", SHOW_HEX, 32},         {"x64", SHOW_HEX, 64},
	{"x16", SHOW_HEX, 16},         {"x8", SHOW_HEX, 8},           {"x", SHOW_HEX, 0},
	{"be16", SHOW_BIG_ENDIAN, 16}, {"be32", SHOW_BIG_ENDIAN, 32}, {"be64", SHOW_BIG_ENDIAN, 64},
	{"char", SHOW_CHAR, 0},        {"string", SHOW_STRING, 0},    {"ustring", SHOW_USTRING, 0},
	{"symbol", SHOW_SYMBOL, 0},    {"symstr", SHOW_SYMSTR, 0},    {"%pd", SHOW_DENTRY_NAME, 0},
	{"%pD", SHOW_FILE_NAME, 0},    {"errno", SHOW_ERRNO, 0},      {"path", SHOW_PATH, 0},
	{"ipv4", SHOW_IPV4, 0},        {"ipv6", SHOW_IPV6, 0},        {"hex", SHOW_BYTES, 0},
	{NULL, SHOW_DEFAULT, 0},
};

static struct error *unknown_type(const struct parser *parser, const char *name, struct span span)
{
	/* What other languages call some of our types. */
	static const char *const habits[][2] = {
		{"str", "string"}, {"%s", "string"}, {"int", "s32"},    {"i32", "s32"},
		{"long", "s64"},   {"i64", "s64"},   {"uint", "u32"},   {"unsigned", "u"},
		{"ptr", "x64"},    {"%p", "x64"},    {"%pS", "symbol"}, {"sym", "symbol"},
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
	error_hint(error, "numbers: u8..u64 s8..s64 x8..x64 u s x be16..be64 char bW@O/C errno");
	return error_hint(error, "others: string ustring symbol symstr path %%pd %%pD ipv4 ipv6 "
				 "hex(LENGTH) string(LENGTH)");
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

static struct error *parse_type_name(struct parser *parser, struct show *show)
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

static struct error *parse_length(struct parser *parser, struct show *show)
{
	parser_open(parser);
	if (is_digit(parser_peek(parser))) {
		struct fetch *length = arena_new(parser->arena, struct fetch, .kind = FETCH_NUMBER);
		uint32_t start = parser->at;

		TRY(parser_number(parser, "a length", &length->number));
		length->span = length->name_span = parser_since(parser, start);
		show->length = length;
	} else {
		TRY(parse_fetch(parser, &show->length));
	}
	if (show->length->kind == FETCH_NUMBER && (int64_t)show->length->number <= 0)
		return parser_error(parser, show->length->span, "a length is 1 or more");
	return parser_close(parser, ")");
}

static struct error *parse_count(struct parser *parser, struct show *show)
{
	uint64_t count;

	parser_open(parser);
	uint32_t start = parser->at;

	TRY(parser_number(parser, "the number of elements", &count));
	if (!count || count > SPEC_MAX_COUNT)
		return parser_error(parser, parser_since(parser, start),
				    "an array has at least 1 element, and fewer than %d",
				    SPEC_MAX_COUNT + 1);
	show->count = (uint32_t)count;
	return parser_close(parser, "]");
}

static struct error *parse_show(struct parser *parser, struct show *show)
{
	uint32_t start = parser->at;

	TRY(parse_type_name(parser, show));
	if (parser_peek(parser) == '(' && (show->kind == SHOW_BYTES || show->kind == SHOW_STRING))
		TRY(parse_length(parser, show));
	else if (show->kind == SHOW_BYTES)
		return error_hint(
			parser_error(parser, parser_since(parser, start), "hex needs a length"),
			"write hex(16) or hex(len) for bytes, or x for a number");
	else if (parser_peek(parser) == '[')
		TRY(parse_count(parser, show));
	show->span = parser_since(parser, start);
	return NULL;
}

struct error *parse_typed_fetch(struct parser *parser, struct spec_value *value)
{
	uint32_t start = parser->at;

	TRY(parse_fetch(parser, &value->fetch));
	value->is_user = parser_accept_word(parser, "@user");
	if (parser_accept(parser, ":"))
		TRY(parse_show(parser, &value->show));
	value->is_user = value->is_user || parser_accept_word(parser, "@user");
	value->span = parser_since(parser, start);
	return NULL;
}
