/* The names of the :TYPEs. */
#pragma once

#include "spec/parser.h"

struct show_name {
	const char *name;
	enum show_kind kind;
	uint32_t bits;
};

/* The spellings of the :TYPEs, up to an entry with no name. */
extern const struct show_name show_names[];

/* Whether the colon at the cursor starts a :TYPE. It may be that of "a ? b:c". */
bool parser_at_type(const struct parser *parser);
/* Takes a :TYPE after its colon, up to any brackets. */
struct error *parse_type_name(struct parser *parser, struct show *show) MUST_CHECK;
