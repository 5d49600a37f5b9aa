/* What varsnoop can be asked to do. */
#pragma once

#include "cli/options.h"

/* Reports any error itself, before the wait to detach, and gives the exit status. */
int action_trace(const struct options *options);

/* These append their whole answer to `out`, so that a failure prints none of it. */
struct error *action_dry_run(const struct options *options, struct text *out) MUST_CHECK;
struct error *action_definition(const struct options *options, struct text *out) MUST_CHECK;
struct error *action_functions(const struct options *options, struct text *out) MUST_CHECK;
struct error *action_lines(const struct options *options, struct text *out) MUST_CHECK;
struct error *action_variables(const struct options *options, struct text *out) MUST_CHECK;
struct error *action_list(const struct options *options, struct text *out) MUST_CHECK;

/* Prints its report, and then fails if nothing at all can be traced. */
struct error *action_check(const struct options *options) MUST_CHECK;
struct error *action_save_plan(const struct options *options) MUST_CHECK;
