/* Points, the places of kprobe_events and uprobe_events lines, and the ranges of -L. */
#pragma once

#include "spec/tree.h"

struct parser;

/* The ways to read a point, likeliest first. */
struct point_readings {
	struct point points[3];
	size_t count;
};

struct error *parse_point(struct parser *parser, struct point_readings *readings) MUST_CHECK;
/* Takes the place of a kprobe_events or uprobe_events line. */
struct error *parse_place(struct parser *parser, bool is_return, struct point_readings *readings)
	MUST_CHECK;

/* Whether a name ends as source files do. */
bool is_source_name(const char *name);

/* The argument of -L: FUNC[@SRC][:FIRST[+COUNT|-LAST]] or SRC[:FIRST[+COUNT|-LAST]]. */
struct line_range {
	const char *text;
	struct point point; /* POINT_FUNCTION or POINT_SOURCE; `line` is FIRST */
	uint32_t last;      /* counted like `point.line`; UINT32_MAX for the end */
	const struct line_range *alternative;
};

struct error *line_range_parse(struct arena *arena, const char *text, const struct line_range **out)
	MUST_CHECK;

static inline bool point_names_lines(const struct point *point)
{
	return point->kind == POINT_SOURCE || point->pattern || point->has_all_lines ||
	       (point->has_line && point->line);
}
