/* Turns the command line into options. */
#pragma once

#include "cli/options.h"

/* Fills zeroed options, which point into `argv`. Deinit them even after an error. */
struct error *options_parse(int argc, char **argv, struct options *options) MUST_CHECK;
