/* Go's calling convention, in which integers and pointers go in registers while some are left. */
#pragma once

#include "expr/location.h"
#include "type/type.h"

enum {
	/* From the stack pointer at an entry. Go keeps room for a return address even with a link
	 * register. */
	GO_STACK_ARGUMENTS = 8
};

/*
 * Fills in how far from the first stack argument each parameter is: GO_NOT_ON_STACK if it is in
 * registers, or that is not known.
 */
#define GO_NOT_ON_STACK UINT64_MAX
struct error *go_place_on_stack(struct arena *arena, const member_vector *parameters,
				uint64_t *offsets) MUST_CHECK;
/* Where the stack of the running goroutine ends, at its high address. */
const struct expr *go_stack_top(struct arena *arena);
/*
 * Fills in where each of a function's results is when it returns. Floats, and results that are on
 * the stack, have no location.
 */
struct error *go_place_results(struct arena *arena, const member_vector *results,
			       struct location *locations) MUST_CHECK;
