/* The copies of a header's functions and lines that modules have of their own. */
#pragma once

#include "resolve/function.h"

/*
 * Appends the loaded modules that have DWARF and are not among `images` yet, if they may have
 * inlined the point's function: it is from a header, or the `matches` so far are none.
 */
struct error *add_modules_with_copies(struct finder *finder, const match_vector *matches,
				      image_vector *images) MUST_CHECK;
/* Gives one identity, and so one event, to the sites that several images have of one function. */
void join_module_copies(struct finder *finder);
