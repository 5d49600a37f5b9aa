/* What the parts of the spec parser share: a cursor over the text, and its tokens. */
#pragma once

#include <ctype.h>

#include "spec/tree.h"

struct parser {
	struct arena *arena;
	const char *text;
	uint32_t at;
	uint32_t depth;    /* of the recursion */
	uint32_t brackets; /* how many are open */
	uint32_t terms;    /* of the value or the filter, so far */
	uint32_t choices;  /* the "?" in these brackets that still lack their ":" */
	bool in_filter;
};

static inline bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_name_start(char c)
{
	return isalpha((unsigned char)c) || c == '_' || (c & 0x80);
}

static inline bool is_name_part(char c)
{
	return is_name_start(c) || is_digit(c);
}

static inline bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static inline struct span span_between(uint32_t start, uint32_t end)
{
	return (struct span){start, end - start};
}

static inline const char *parser_rest(const struct parser *parser)
{
	return parser->text + parser->at;
}

static inline char parser_peek(const struct parser *parser)
{
	return parser->text[parser->at];
}

static inline struct span parser_since(const struct parser *parser, uint32_t start)
{
	return span_between(start, parser->at);
}

/* Outside brackets a space ends a value, so operators and plain constants stand only in these. */
static inline bool parser_in_expression(const struct parser *parser)
{
	return parser->in_filter || parser->brackets;
}

/* Refuses a text that is too long, or holds a character that only looks like syntax. */
struct error *parser_check_text(const struct parser *parser) MUST_CHECK;
struct error *parser_error(const struct parser *parser, struct span span, const char *format, ...)
	PRINTF_LIKE(3, 4) MUST_CHECK __attribute__((returns_nonnull));
/* "expected WHAT, found ..." about the next token. */
struct error *parser_expected(const struct parser *parser, const char *what) MUST_CHECK
	__attribute__((returns_nonnull));
/* Adds the advice to put the spec in single quotes; `damage` says what a shell does otherwise. */
struct error *hint_quotes(struct error *error, const char *damage);
/* Adds "did you mean" if there is a `best`. */
struct error *hint_suggestion(struct error *error, const char *prefix, const char *best);
/* Goes one level deeper. On success the caller lowers `depth` again. */
struct error *parser_descend(struct parser *parser) MUST_CHECK;

void parser_skip_space(struct parser *parser);
bool parser_accept(struct parser *parser, const char *token);
/* Takes `word` if it is next, and the character after it does not continue it as a name. */
bool parser_accept_word(struct parser *parser, const char *word);
const char *parser_copy(const struct parser *parser, struct span span);
/* Takes letters, digits and underscores, perhaps none. */
const char *parser_word(struct parser *parser);
/* At a C++ name that starts with "::". */
bool parser_at_global_name(const struct parser *parser);
/* Takes letters, digits, underscores and the "::" of C++ names, perhaps none. */
const char *parser_scoped_word(struct parser *parser);
/* Takes a number in C's notation. `what` is its role, for errors. */
struct error *parser_number(struct parser *parser, const char *what, uint64_t *number) MUST_CHECK;
/* Takes a number with an optional sign, as two's complement. */
struct error *parser_signed(struct parser *parser, const char *what, uint64_t *number) MUST_CHECK;
/* Takes quoted text with C's escapes. An unknown escape keeps its backslash, for globs. */
struct error *parser_quoted(struct parser *parser, const char **text) MUST_CHECK;
/* Takes an opening bracket and the space after it; and the space before `closing`, and that. */
void parser_open(struct parser *parser);
struct error *parser_close(struct parser *parser, const char *closing) MUST_CHECK;
/* Whether the sign at the cursor starts +OFFSET(...), and is no operator or part of a number. */
bool parser_at_memory(const struct parser *parser);
