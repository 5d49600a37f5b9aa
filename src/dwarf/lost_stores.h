/* Statements that may be assignments whose stores the compiler has dropped. */
#pragma once

#include "dwarf/statements.h"

/* gcc does when it optimizes, even for a statement that has no code. */
bool body_marks_each_statement(struct body *body);
/* Whether it does not store, branch or call, and gives no variable a value. */
bool statement_may_have_lost_store(const struct statement *statement);
/* Where statements have no marks, a line with no code is all that is left of such a one. */
bool statement_follows_empty_line(const struct statement *statement);
/* Whether the result of the call at that node is used, though its statement puts it nowhere. */
bool call_may_have_lost_store(struct body *body, uint32_t node);
/*
 * If the only value that gcc knows of a variable is a constant, it gives that for the whole scope.
 * Whether a statement from that line on may be the assignment.
 */
bool constant_may_be_set_later(const struct copy *copy, const struct die *variable, uint32_t line);
