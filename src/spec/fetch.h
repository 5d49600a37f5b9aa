/* Fetches, and the constants that a filter may have in their place. */
#pragma once

#include "spec/parser.h"

struct dollar_word {
	const char *name;
	enum fetch_kind kind;
};

/* The spellings of the words after "$", up to an entry with no name. */
extern const struct dollar_word dollar_words[];

struct error *parse_fetch(struct parser *parser, const struct fetch **out) MUST_CHECK;
