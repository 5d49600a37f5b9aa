/* Leads from a function that a build lacks, or has only inlined, to those that took its place. */
#pragma once

#include "resolve/image.h"

/* Adds a hint that names the successors of `name` that can be probed; false if there are none. */
bool hint_successors(struct resolver *resolver, struct image *image, const char *name,
		     struct error *error);
