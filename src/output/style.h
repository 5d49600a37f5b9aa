/* The choices that the user has over what the output looks like. */
#pragma once

#include "output/escape.h"

enum output_format {
	OUTPUT_TEXT,
	OUTPUT_JSON,
	OUTPUT_FOLDED,
	OUTPUT_TRACE_EVENT,
};

struct output_style {
	enum output_format format;
	bool color; /* text only */
	bool wall_clock;
	bool kernel_stack, user_stack;
	uint64_t top; /* the most rows of totals for each event, or 0 */
	bool redraws; /* the totals of each interval replace those before */
};

#define COLOR_EVENT "\033[1m"
#define COLOR_NAME "\033[36m"
#define COLOR_TROUBLE "\033[31m"
#define COLOR_END "\033[0m"

static inline enum syntax style_syntax(const struct output_style *style)
{
	return style->format == OUTPUT_JSON || style->format == OUTPUT_TRACE_EVENT ? SYNTAX_JSON
										   : SYNTAX_TEXT;
}

static inline void add_color(struct text *out, const struct output_style *style, const char *color)
{
	if (style->color)
		text_add(out, color);
}
