/* A whole spec: which of the two grammars it is in, its event's name, and its list of values. */
#pragma once

#include "spec/tree.h"

/* Syntax errors are ERROR_USAGE, with a span. */
struct error *spec_parse(struct arena *arena, const char *text, const struct spec **out) MUST_CHECK;
/* The error for a text that is meant as its `overfull` reading. */
struct error *spec_too_many_slots(const char *text) MUST_CHECK;
/* An expression that --count-by or --hist names. Its spans are in `text`. */
struct error *key_parse(struct arena *arena, const char *text, struct spec_value *out) MUST_CHECK;
