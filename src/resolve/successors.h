/* Leads from a function that a build lacks, or has only inlined, to those that took its place. */
#pragma once

#include "resolve/image.h"

/* Adds a hint that names them, if the image has any that can be probed; gives whether it has. */
bool hint_successors(struct resolver *resolver, struct image *image, const char *name,
		     struct error *error);
