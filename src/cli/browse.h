/* -F, -L and -V: the actions that show what there is to probe. */
#pragma once

#include "cli/options.h"

/* Each action appends its whole answer to `out`, so that a failure prints none of it. */
struct error *action_functions(const struct options *options, struct text *out) MUST_CHECK;
struct error *action_lines(const struct options *options, struct text *out) MUST_CHECK;
struct error *action_variables(const struct options *options, struct text *out) MUST_CHECK;
