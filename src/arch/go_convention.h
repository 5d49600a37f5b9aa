/* Go's calling convention, from Go 1.17 on: integers and pointers go in nine registers. */
#pragma once

#include "expr/location.h"
#include "type/type.h"

enum {
	GO_REGISTERS = 9
};

/* The register of a word of the arguments, or of the results. `index` is below GO_REGISTERS. */
uint32_t go_register(uint64_t index);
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
