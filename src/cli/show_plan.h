/* -n, -D and --save-plan: the actions that make a plan and do not run it. */
#pragma once

#include "cli/options.h"

/* Each of -n and -D appends its whole answer to `out`, so that a failure prints none of it. */
struct error *action_dry_run(const struct options *options, struct text *out) MUST_CHECK;
struct error *action_definition(const struct options *options, struct text *out) MUST_CHECK;

struct error *action_save_plan(const struct options *options) MUST_CHECK;
