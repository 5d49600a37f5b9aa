/* Where the calls of an inlined copy come in, so that each call passes exactly one such place. */
#pragma once

#include "dwarf/body.h"

/*
 * Adds the copy's entries to its function's instances: the one that DWARF records, and those that
 * only the line table and the code show.
 */
void list_inlined_entries(struct copy *copy);
