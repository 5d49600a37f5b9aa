/* The :TYPE and @user after a fetch. */
#pragma once

#include "spec/parser.h"

struct show_name {
	const char *name;
	enum show_kind kind;
	uint32_t bits;
};

/* The spellings of the :TYPEs, up to an entry with no name. */
extern const struct show_name show_names[];

/* Takes fetch[:TYPE][@user]. */
struct error *parse_typed_fetch(struct parser *parser, struct spec_value *value) MUST_CHECK;
