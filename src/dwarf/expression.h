/*
 * Turns a DWARF location expression into a location. One that is not fully understood gives
 * LOCATION_NONE.
 */
#pragma once

#include "dwarf/body.h"

/* The place in the program for which an expression is evaluated. */
struct eval_context {
	struct debug_info *info;
	struct copy *copy; /* NULL outside any function */
	uint64_t address;
	uint32_t view;
	unsigned int depth; /* of expressions that refer to others */
};

/* How the evaluator gets at what an expression takes from other DIEs. */
struct eval_callbacks {
	/* For DW_OP_fbreg: the function's frame base, or EXPR_UNAVAILABLE. */
	const struct expr *(*frame_base)(const struct eval_context *context);
	/* For DW_OP_implicit_pointer: the location of the variable that it points to. */
	struct location (*pointee)(const struct eval_context *context, const struct die *die);
};

/* `unit` is the unit that the expression comes from. */
struct location evaluate_expression(const struct eval_callbacks *callbacks,
				    const struct eval_context *context, struct dwarf_unit *unit,
				    struct bytes expression);
/* The location of a constant object that has these bytes. */
struct location location_of_bytes(struct arena *arena, struct bytes bytes);
