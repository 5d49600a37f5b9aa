/* perf probe's --filter: globs under ! & | and parentheses, tightest first. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

struct name_filter;

/* A NULL `text` gives a NULL filter, which takes every name. */
struct error *name_filter_parse(struct arena *arena, const char *text,
				const struct name_filter **out) MUST_CHECK;
/* In "MODULE:FUNC" or "GROUP:EVENT" a glob may match the whole, or what follows the colon. */
bool name_filter_takes(const struct name_filter *filter, const char *name);
/* Whether the text is more than one glob. */
bool is_name_filter(const char *text);
