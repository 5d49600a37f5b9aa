#include "spec/point_text.h"

/* The marks in a mask. They are control characters, which no spec holds. */
enum mask_mark {
	MARK_QUOTING = 1,
	MARK_LITERAL,
	MARK_WILDCARD,
};

struct nesting {
	char quote;
	uint32_t brackets, parentheses;
	uint32_t classes; /* of a glob: [a-z], [[:digit:]] */
	uint32_t opened;  /* where the outermost quote or bracket is */
};

static bool follows(const char *text, uint32_t at, const char *before)
{
	size_t length = strlen(before);

	return at >= length && starts_with(text + at - length, before);
}

/* How many characters at `at` belong to a C++ name, though they look like syntax. */
static uint32_t name_punctuation(const char *text, uint32_t at)
{
	uint32_t length = 0;

	if (starts_with(text + at, "::"))
		return 2;
	if (!follows(text, at, "operator"))
		return 0;
	while (is_one_of(text[at + length], "<>=+-!") && !is_digit(text[at + length + 1]))
		length++;
	return length;
}

/* Of the " const" in f(int) const; else 0. */
static uint32_t qualifier_length(const char *text, uint32_t at)
{
	const uint32_t length = strlen(" const");

	if (!follows(text, at, ")") || !starts_with(text + at, " const"))
		return 0;
	return !text[at + length] || is_one_of(text[at + length], " \t%:+@;") ? length : 0;
}

/* The brackets of operator[], f[abi:cxx11] and <[T]> are no wildcards. */
static bool opens_class(const char *rest, const struct nesting *nesting)
{
	if (nesting->classes)
		return starts_with(rest, "[:");
	return *rest == '[' && !nesting->brackets && rest[1] != ']' && !starts_with(rest, "[abi:");
}

static bool is_outside(const struct nesting *nesting)
{
	return !nesting->quote && !nesting->brackets && !nesting->classes;
}

static char mark_character(const char *text, uint32_t at, struct nesting *nesting)
{
	char c = text[at];
	bool was_outside = is_outside(nesting);

	if (was_outside)
		nesting->opened = at;
	if (opens_class(text + at, nesting) || (nesting->classes && c == ']')) {
		nesting->classes += c == '[' ? 1 : -1;
		return MARK_WILDCARD;
	}
	if (nesting->classes)
		return MARK_LITERAL;
	if (nesting->quote ? c == nesting->quote : was_outside && is_one_of(c, "\"'")) {
		*nesting = (struct nesting){.quote = (char)(was_outside ? c : 0), .opened = at};
		return MARK_QUOTING;
	}
	if (is_one_of(c, "*?") && !nesting->parentheses) /* but for the star of f(char *) */
		return MARK_WILDCARD;
	if (is_one_of(c, "([<{")) {
		nesting->brackets++;
		nesting->parentheses += c == '(';
		return MARK_LITERAL;
	}
	if (nesting->brackets && is_one_of(c, ")]>}") && !follows(text, at + 1, "->")) {
		nesting->brackets--;
		nesting->parentheses -= c == ')' && nesting->parentheses;
	}
	return (char)(was_outside ? c : MARK_LITERAL);
}

static struct error *mark_point(struct parser *parser, char *mask)
{
	struct nesting nesting = {0};

	for (char c; (c = parser_peek(parser));) {
		uint32_t at = parser->at, length = name_punctuation(parser->text, at);

		if (is_outside(&nesting) && qualifier_length(parser->text, at))
			length = qualifier_length(parser->text, at);
		else if (is_outside(&nesting) && (is_space(c) || c == ';'))
			break;
		if (c == '\\') {
			if (!parser->text[at + 1])
				return parser_error(parser, (struct span){at, 1},
						    "the backslash has nothing to protect");
			mask[parser->at++] = MARK_QUOTING;
			length = 1;
		}
		if (length)
			memset(mask + parser->at, MARK_LITERAL, length);
		else
			mask[at] = mark_character(parser->text, at, &nesting);
		parser->at += LARGER(length, 1);
	}
	if (is_outside(&nesting))
		return NULL;
	return error_hint(parser_error(parser, (struct span){nesting.opened, 1},
				       "this %c is never closed", parser->text[nesting.opened]),
			  "close it, or put a backslash before it if it belongs to the name");
}

/* The length of the bracketed text that `text` starts with, or 0 if it is never closed. */
static uint32_t bracketed_length(const char *text)
{
	uint32_t depth = 0;

	for (uint32_t at = 0; text[at]; at++) {
		if (text[at] == '\\' && text[at + 1])
			at++;
		else if (is_one_of(text[at], "(["))
			depth++;
		else if (is_one_of(text[at], ")]") && --depth == 0)
			return at + 1;
	}
	return 0;
}

/* A pattern is a piece of source, whose brackets need not balance and whose quotes are its own. */
static void skip_bare_pattern(struct parser *parser)
{
	bool brackets_balance = true;

	for (char c; (c = parser_peek(parser)) && !is_space(c);) {
		uint32_t length = c == '\\' && parser_rest(parser)[1] ? 2 : 1;

		if (brackets_balance && is_one_of(c, "([")) {
			length = bracketed_length(parser_rest(parser));
			brackets_balance = length > 0;
		}
		parser->at += LARGER(length, 1);
	}
}

static struct error *skip_quoted_pattern(struct parser *parser)
{
	uint32_t start = parser->at++;

	for (char c; (c = parser_peek(parser)) != parser->text[start];) {
		if (!c)
			return parser_error(parser, (struct span){start, 1},
					    "this %c is never closed", parser->text[start]);
		parser->at += c == '\\' && parser_rest(parser)[1] ? 2 : 1;
	}
	parser->at++;
	if (parser_peek(parser) && !is_space(parser_peek(parser)))
		return parser_expected(parser, "a space after the pattern");
	return NULL;
}

static struct error *take_pattern(struct parser *parser, const char **out)
{
	CLEANUP_TEXT struct text pattern = {0};
	uint32_t start = parser->at, quotes = is_one_of(parser_peek(parser), "\"'");

	if (quotes)
		TRY(skip_quoted_pattern(parser));
	else
		skip_bare_pattern(parser);
	for (uint32_t at = start + quotes; at < parser->at - quotes; at++) {
		if (parser->text[at] == '\\') {
			if (!parser->text[++at])
				return parser_error(parser, (struct span){at - 1, 1},
						    "the backslash has nothing to protect");
			if (is_one_of(parser->text[at], "*?[]\\"))
				text_add_char(&pattern, '\\');
		}
		text_add_char(&pattern, parser->text[at]);
	}
	if (strspn(text_string(&pattern), " \t\r\n") == pattern.length)
		return error_hint(parser_error(parser, parser_since(parser, start - 1),
					       "the pattern after ';' is empty"),
				  "write it with no space before it, as in 'schedule;rq=cpu_rq*'");
	*out = arena_strdup(parser->arena, text_string(&pattern));
	return NULL;
}

struct error *point_text_take(struct parser *parser, struct point_text *text)
{
	*text = (struct point_text){
		.parser = parser,
		.mask = arena_alloc(parser->arena, strlen(parser->text) + 1, 1),
		.start = parser->at,
	};
	TRY(mark_point(parser, text->mask));
	text->end = parser->at;
	return parser_accept(parser, ";") ? take_pattern(parser, &text->pattern) : NULL;
}

uint32_t point_text_find(const struct point_text *text, uint32_t start, const char *set)
{
	return start + (uint32_t)strcspn(text->mask + start, set);
}

bool point_text_is_glob(const struct point_text *text, struct span span)
{
	return memchr(text->mask + span.start, MARK_WILDCARD, span.length);
}

const char *point_text_unquote(const struct point_text *text, struct span span, bool as_glob)
{
	char *name = arena_alloc(text->parser->arena, 2 * (size_t)span.length + 1, 1), *next = name;

	for (uint32_t at = span.start; at < span.start + span.length; at++) {
		char c = text->parser->text[at];

		if (as_glob && text->mask[at] == MARK_LITERAL && is_one_of(c, "*?[]\\"))
			*next++ = '\\';
		if (text->mask[at] != MARK_QUOTING)
			*next++ = c;
	}
	return name;
}
