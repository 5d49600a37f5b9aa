/* -l: the probes of running varsnoops, and those that other tools have defined in tracefs. */
#pragma once

#include "cli/options.h"

/* Appends the whole list to `out`, so that a failure prints none of it. */
struct error *action_list(const struct options *options, struct text *out) MUST_CHECK;
