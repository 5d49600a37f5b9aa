/* Expressions, which serve as values, filters, lengths, indexes and keys. */
#pragma once

#include "spec/parser.h"

/* Takes fetch[:TYPE][@user], whose operators are all in brackets. */
struct error *parse_typed_fetch(struct parser *parser, struct spec_value *value) MUST_CHECK;
/* Takes the rest of the text as one expression. */
struct error *parse_filter(struct parser *parser, const struct fetch **out) MUST_CHECK;
/* Takes an expression inside brackets that are open already. */
struct error *parse_key_part(struct parser *parser, const struct fetch **out) MUST_CHECK;
