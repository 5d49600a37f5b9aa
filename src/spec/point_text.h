/*
 * The text of a point, with quotes, backslashes and brackets worked out. Names may hold any
 * character, so the parser looks for ": @ + %" in a mask: a copy of the text in which each
 * character that is not syntax is replaced by a mark.
 */
#pragma once

#include "spec/parser.h"

struct point_text {
	struct parser *parser;
	char *mask;          /* indexed like the spec, and terminated at `end` */
	uint32_t start, end; /* all but ";PATTERN" */
	const char *pattern; /* or NULL */
};

/* Takes the point at the cursor, with its pattern. */
struct error *point_text_take(struct parser *parser, struct point_text *text) MUST_CHECK;
/* The first character from `start` that is syntax and in `set`, or the end. */
uint32_t point_text_find(const struct point_text *text, uint32_t start, const char *set);
bool point_text_is_glob(const struct point_text *text, struct span span);
/* A part without its quoting. In a glob, characters that are not wildcards keep a backslash. */
const char *point_text_unquote(const struct point_text *text, struct span span, bool as_glob);
