/* Picks, of the many statement rows of one line, those that give one event for each run of it. */
#pragma once

#include "dwarf/statements.h"

typedef VECTOR(const struct statement *) statement_vector;

/*
 * Removes from `statements` those that need no probe. They are in address order, and are all of one
 * line and of one copy with its fragments.
 */
void keep_starts_of_runs(struct body *body, statement_vector *statements);
