/* The values that a trace of calls adds to its sites by itself. */
#pragma once

#include "resolve/draft.h"

/*
 * For the root or a callee: adds its result and its latency, and under --why the test for an error.
 * A callee that cannot return one is marked as dropped.
 */
struct error *draft_add_call_values(struct draft *draft, enum call_role role) MUST_CHECK;
/* For a line of a step: adds the variables that have values there, its frame and its text. */
struct error *draft_add_step_values(struct draft *draft) MUST_CHECK;
