/* Source files, for -L and for lazy patterns. */
#pragma once

#include "dwarf/debug_info.h"
#include "resolve/context.h"

/* The lines of the file that `point` is in, from line 1; none if it cannot be found. */
void source_read(struct resolver *resolver, const struct code_point *point, string_vector *lines);
/* Whether a line matches a glob when white space counts in neither. */
bool source_line_matches(const char *line, const char *pattern);
