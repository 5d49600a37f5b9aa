/* Which options make sense together. One that would be ignored is refused. */
#pragma once

#include "cli/option_table.h"

/* For each option its last argument, "" if it had none, or NULL if it was not given. */
typedef const char *given_options[OPTION_COUNT];

struct error *options_check(struct options *options, const given_options given) MUST_CHECK;
