/* The default action: tracing. */
#pragma once

#include "cli/options.h"

/* Reports any error itself, before the wait to detach, and gives the exit status. */
int action_trace(const struct options *options);
