/* C types in casts, and how to tell "(TYPE)fetch" from "(fetch)" without knowing any names. */
#pragma once

#include "spec/parser.h"

/* Whether the "(" at the cursor opens a cast. */
bool parser_at_cast(const struct parser *parser);
struct error *parse_cast(struct parser *parser, struct c_type *type) MUST_CHECK;
