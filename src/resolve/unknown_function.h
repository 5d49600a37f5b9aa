/* The error for a name that is no function, with what the user may have meant. */
#pragma once

#include "resolve/finder.h"

/* Why `image`, the first that was searched, does not have the point's function. */
struct error *no_such_function(struct finder *finder, struct image *image) MUST_CHECK;
