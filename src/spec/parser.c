#include "spec/parser.h"

#include <errno.h>

/* What word processors, web pages and manual pages put in place of plain characters. */
static const struct {
	uint32_t first, last;
	const char *name, *advice;
} lookalikes[] = {
	{0x00a0, 0x00a0, "a non-breaking space", "type a plain space instead"},
	{0x202f, 0x202f, "a non-breaking space", "type a plain space instead"},
	{0x2000, 0x200a, "a typographic space", "type a plain space instead"},
	{0x3000, 0x3000, "a wide space", "type a plain space instead"},
	{0x00ad, 0x00ad, "a soft hyphen", "delete it"},
	{0x200b, 0x200f, "an invisible character", "delete it"},
	{0x2060, 0x2060, "an invisible character", "delete it"},
	{0xfeff, 0xfeff, "a byte order mark", "delete it"},
	{0x2010, 0x2015, "a typographic dash", "type - instead"},
	{0x2212, 0x2212, "a typographic minus", "type - instead"},
	{0x2018, 0x201b, "a smart quote", "type ' instead"},
	{0x201c, 0x201f, "a smart quote", "type \" instead"},
	{0x2192, 0x2192, "an arrow", "type -> instead"},
	{0xff01, 0xff5e, "a full-width character", "type its ASCII form instead"},
};

static struct error *check_character(const struct parser *parser, struct span span, uint32_t code)
{
	for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++)
		if (code >= lookalikes[i].first && code <= lookalikes[i].last)
			return error_hint(parser_error(parser, span, "the spec holds %s (U+%04X)",
						       lookalikes[i].name, code),
					  "%s", lookalikes[i].advice);
	return NULL;
}

struct error *parser_check_text(const struct parser *parser)
{
	const char *text = parser->text;
	size_t length = strnlen(text, SPEC_MAX_LENGTH + 1);
	bool is_escaped = false;
	char quote = 0;

	if (length > SPEC_MAX_LENGTH)
		return error_hint(
			error_usage("a spec is longer than the limit of %d bytes", SPEC_MAX_LENGTH),
			"split it into several specs");
	for (uint32_t at = 0, size; at < length; at += size) {
		uint32_t code;

		size = (uint32_t)utf8_decode((const uint8_t *)text + at, length - at, &code);
		if (!size || (!is_printable(code) && code < 0x80 && !is_space(text[at])))
			return error_hint(parser_error(parser, (struct span){at, 1},
						       "the byte 0x%02x is %s", (uint8_t)text[at],
						       size ? "a control character" : "not UTF-8"),
					  "delete it; in a filter's text, write \\x%02x",
					  (uint8_t)text[at]);
		if (is_escaped || text[at] == '\\')
			is_escaped = !is_escaped;
		else if (quote ? text[at] == quote : is_one_of(text[at], "\"'"))
			quote = (char)(quote ? 0 : text[at]);
		else if (!quote)
			TRY(check_character(parser, (struct span){at, size}, code));
	}
	return NULL;
}

struct error *parser_error(const struct parser *parser, struct span span, const char *format, ...)
{
	CLEANUP_TEXT struct text message = {0};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&message, format, arguments);
	va_end(arguments);
	struct error *error = error_usage("%s", text_string(&message));

	span.length = (uint32_t)strnlen(parser->text + span.start, span.length);
	error_at(error, parser->text, span);
	return error;
}

struct error *parser_expected(const struct parser *parser, const char *what)
{
	const char *rest = parser_rest(parser);
	struct span span = {parser->at, *rest ? 1 : 0};

	if (!*rest || is_space(*rest))
		return parser_error(parser, span, "expected %s, found %s", what,
				    *rest ? "a space" : "the end of the spec");
	while (is_name_part(*rest) && is_name_part(rest[span.length]))
		span.length++;
	return parser_error(parser, span, "expected %s, found '%.*s'", what, (int)span.length,
			    rest);
}

struct error *hint_quotes(struct error *error, const char *damage)
{
	return error_hint(error, "put the spec in single quotes: otherwise the shell %s", damage);
}

struct error *hint_suggestion(struct error *error, const char *prefix, const char *best)
{
	return best ? error_hint(error, "did you mean '%s%s'?", prefix, best) : error;
}

struct error *parser_descend(struct parser *parser)
{
	if (++parser->depth <= SPEC_MAX_DEPTH)
		return NULL;
	return parser_error(parser, (struct span){parser->at, 1},
			    "the spec nests deeper than the limit of %d", SPEC_MAX_DEPTH);
}

void parser_skip_space(struct parser *parser)
{
	while (is_space(parser_peek(parser)))
		parser->at++;
}

bool parser_accept(struct parser *parser, const char *token)
{
	if (!starts_with(parser_rest(parser), token))
		return false;
	parser->at += (uint32_t)strlen(token);
	return true;
}

bool parser_accept_word(struct parser *parser, const char *word)
{
	const char *rest = parser_rest(parser);

	return starts_with(rest, word) && !is_name_part(rest[strlen(word)]) &&
	       parser_accept(parser, word);
}

const char *parser_copy(const struct parser *parser, struct span span)
{
	return arena_strndup(parser->arena, parser->text + span.start, span.length);
}

const char *parser_word(struct parser *parser)
{
	uint32_t start = parser->at;

	while (is_name_part(parser_peek(parser)))
		parser->at++;
	return parser_copy(parser, parser_since(parser, start));
}

bool parser_at_global_name(const struct parser *parser)
{
	return starts_with(parser_rest(parser), "::") && is_name_start(parser_rest(parser)[2]);
}

/* The length of a class's template arguments, which a scope follows; 0 if the text has none. */
static uint32_t template_arguments_at(const char *text)
{
	uint32_t length = 0, depth = 0;

	while (*text == '<' && (is_name_part(text[length]) || is_one_of(text[length], "<>:,* "))) {
		depth += (text[length] == '<') - (text[length] == '>');
		length++;
		if (!depth)
			return starts_with(text + length, "::") ? length : 0;
	}
	return 0;
}

const char *parser_scoped_word(struct parser *parser)
{
	uint32_t start = parser->at;

	parser->at += parser_at_global_name(parser) ? 2 : 0;
	while (is_name_part(parser_peek(parser))) {
		parser->at += template_arguments_at(parser_rest(parser) + 1);

		const char *next = parser_rest(parser) + 1;

		parser->at += starts_with(next, "::") && is_name_start(next[2]) ? 3 : 1;
	}
	return parser_copy(parser, parser_since(parser, start));
}

struct error *parser_number(struct parser *parser, const char *what, uint64_t *number)
{
	uint32_t start = parser->at;
	char *end;

	if (!is_digit(parser_peek(parser)))
		return parser_expected(parser, what);
	const char *word = parser_word(parser);

	errno = 0;
	*number = strtoull(word, &end, 0);
	if (*end)
		return error_hint(parser_error(parser, parser_since(parser, start),
					       "'%s' is not a number", word),
				  "write 42, 0x2a or, in octal, 052");
	if (errno)
		return parser_error(parser, parser_since(parser, start),
				    "%s does not fit in 64 bits", word);
	return NULL;
}

struct error *parser_signed(struct parser *parser, const char *what, uint64_t *number)
{
	uint32_t start = parser->at;

	parser_accept(parser, "+");
	bool is_negative = parser_accept(parser, "-");

	TRY(parser_number(parser, what, number));
	if (is_negative && *number > UINT64_C(1) << 63)
		return parser_error(parser, parser_since(parser, start),
				    "the number does not fit in 64 bits");
	if (is_negative)
		*number = -*number;
	return NULL;
}

/* Takes what follows a backslash. */
static struct error *parse_escape(struct parser *parser, struct text *out)
{
	static const char letters[] = "\\\"'ntr", meanings[] = "\\\"'\n\t\r";
	const char *rest = parser_rest(parser);
	char c = '\\';

	if (is_one_of(*rest, letters)) {
		c = meanings[strchr(letters, *rest) - letters];
		parser->at++;
	} else if (*rest == 'x') {
		struct span span = {parser->at - 1, 4};

		if (!isxdigit((unsigned char)rest[1]) || !isxdigit((unsigned char)rest[2]))
			return parser_error(parser, span, "\\x takes two hex digits");
		c = (char)strtoul((char[]){rest[1], rest[2], 0}, NULL, 16);
		if (!c)
			return parser_error(parser, span, "text cannot hold a zero byte");
		parser->at += 3;
	}
	text_add_char(out, c);
	return NULL;
}

struct error *parser_quoted(struct parser *parser, const char **text)
{
	CLEANUP_TEXT struct text content = {0};
	uint32_t start = parser->at;
	char quote = parser->text[parser->at++];

	while (parser_peek(parser) != quote) {
		if (!parser_peek(parser))
			return parser_error(parser, parser_since(parser, start),
					    "the text has no closing %c", quote);
		if (parser_accept(parser, "\\"))
			TRY(parse_escape(parser, &content));
		else
			text_add_char(&content, parser->text[parser->at++]);
	}
	parser->at++;
	*text = arena_strdup(parser->arena, text_string(&content));
	return NULL;
}

void parser_open(struct parser *parser)
{
	parser->at++;
	parser->brackets++;
	parser_skip_space(parser);
}

struct error *parser_close(struct parser *parser, const char *closing)
{
	parser_skip_space(parser);
	if (!parser_accept(parser, closing))
		return parser_expected(parser, arena_printf(parser->arena, "'%s'", closing));
	parser->brackets--;
	return NULL;
}

bool parser_at_memory(const struct parser *parser)
{
	const char *next = parser_rest(parser) + 1;

	if (!parser_in_expression(parser))
		return is_name_part(*next) || is_one_of(*next, "-(");
	next += *next == 'u';
	next += *next == '-';
	if (!is_digit(*next))
		return false;
	while (is_name_part(*next))
		next++;
	return *next == '(';
}
