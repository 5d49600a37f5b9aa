/*
 * A compiler or a linker may keep one body for several functions whose code is the same. Their
 * symbols then have one address, and a probe on one sees the calls of all.
 */
#pragma once

#include "resolve/site.h"

/* The words for the site's `doubt` if it is in such a function; else NULL. */
const char *site_folding_doubt(struct arena *arena, const struct site *site);
