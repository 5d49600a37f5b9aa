/* The expressions that hold no other: names, $words, registers, symbols and constants. */
#pragma once

#include "spec/parser.h"

struct dollar_word {
	const char *name;
	enum fetch_kind kind;
};

/* The spellings of the words after "$", up to an entry with no name. */
extern const struct dollar_word dollar_words[];

/* Fills in all of `fetch` but its span. */
struct error *parse_root(struct parser *parser, struct fetch *fetch) MUST_CHECK;
/* Sets the fetch's `name`. `what` is its role, for errors. */
struct error *parse_name(struct parser *parser, const char *what, struct fetch *fetch) MUST_CHECK;
/* Whether the minus at the cursor is part of a constant, as in -1 and -ENOENT. */
bool parser_at_negative_number(const struct parser *parser);
