/* Text and globs, as the tables that bpf/match.h runs. */
#pragma once

#include "base/common.h"
#include "base/vector.h"
#include "bpf/abi.h"

/*
 * False if the text has more than PLAN_MAX_PATTERN characters. A `[` that is never closed stands
 * for itself.
 */
bool pattern_compile(const char *text, bool is_glob, struct pattern *pattern);
/* Whether anything that the pattern matches is short enough to be the name of a task. */
bool pattern_fits_comm(const char *text, bool is_glob);
/* How many bytes of a text can matter, or `most` if that is fewer. */
uint32_t pattern_reach(const struct pattern *pattern, uint32_t most);
/*
 * Whether the pattern is plain text, perhaps with a star at its end (`is_prefix`). That text goes
 * to `text`, unterminated; it is `pattern->last` bytes long, and must be shorter than `size`.
 */
bool pattern_is_plain(const struct pattern *pattern, uint8_t *text, size_t size, bool *is_prefix);
/* Whether one of the globs of --exclude matches a function's name, with or without its suffix. */
bool name_is_excluded(const string_vector *globs, const char *name);
