/* C types in casts, and how to tell "(TYPE)fetch" from "(fetch)" without knowing any names. */
#pragma once

#include "spec/parser.h"

/* Whether the "(" at the cursor opens a cast. */
bool parser_at_cast(const struct parser *parser);
/* The same, if the brackets could hold no expression: they have more than one word. */
bool parser_at_sure_type(const struct parser *parser);
/* Takes a type, and after a comma a member of it. */
struct error *parse_c_type(struct parser *parser, struct c_type *type) MUST_CHECK;
