/* Statements that may be assignments whose stores the compiler has dropped. */
#pragma once

#include "dwarf/source_place.h"

/* gcc does when it optimizes, even for a statement that has no code. */
bool body_marks_each_statement(struct body *body);
/* Whether it does not store, branch or call, and gives no variable a value. */
bool statement_is_in_vain(const struct statement *statement);
/* Whether it is a call by itself, whose result is not used. */
bool statement_is_call(const struct statement *statement);
/* Whether an inlined function with a result ends on the way from code of one copy to the other. */
bool result_may_be_lost(const struct copy *from, const struct copy *to);

/*
 * False only if it opens or calls the copy that the place is in, or has no code and is a
 * declaration or the last return before the closing brace at that place.
 */
bool statement_may_assign(const struct statement *statement, struct source_place at);
/* Where statements have no marks, a line with no code is all that is left of such a one. */
bool step_may_skip_store(struct source_place from, struct source_place to);
/* Whether the result of the call at that node may be assigned. */
bool call_may_have_lost_store(struct body *body, uint32_t node);
/*
 * If the only value that gcc knows of a variable is a constant, it gives that for the whole scope.
 * Whether a statement from that line on may be the assignment, or an earlier one a second.
 */
bool constant_may_be_set_later(const struct copy *copy, const struct die *variable, uint32_t line);
