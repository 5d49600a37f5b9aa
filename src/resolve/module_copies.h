/* The copies of a header's functions and lines that modules have of their own. */
#pragma once

#include "resolve/finder.h"

bool function_is_from_header(const struct function *function);
/*
 * Appends the loaded modules that have DWARF and are not among `images` yet, if the point is one
 * that takes inlined copies from the whole running kernel.
 */
struct error *add_modules_with_copies(struct finder *finder, image_vector *images) MUST_CHECK;
/* Gives one identity, and so one event, to the sites that several images have of one function. */
void join_module_copies(struct finder *finder);
