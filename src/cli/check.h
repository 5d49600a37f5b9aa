/* --check: what this machine and user allow, and what to change for the rest. */
#pragma once

#include "cli/options.h"

/* Prints its report, and then fails if nothing at all can be traced. */
struct error *action_check(const struct options *options) MUST_CHECK;
