/* Where the calls of an inlined copy come in, so that each call passes exactly one such place. */
#pragma once

#include "dwarf/body.h"

/*
 * Adds the copy's entries to its function's instances: the one that DWARF records, and those that
 * only the line table and the code show.
 */
void list_inlined_entries(struct copy *copy);
/* Moves an entry that is only the lowest address of the copy to where a call begins. */
void copy_settle_entry(struct copy *copy);
