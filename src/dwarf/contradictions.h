/* Holds the locations that an optimizing compiler gives against the code that it has made. */
#pragma once

#include "dwarf/expression.h"
#include "dwarf/lists.h"

typedef struct location list_evaluator(const struct eval_context *context,
				       const struct location_list *list);

/* The location that the list gives here, without the parts that cannot be true. */
struct location without_contradicted(const struct eval_context *context, const struct type *type,
				     const struct location_list *list, list_evaluator *evaluate);

/* LLVM gives a variable that lives in the frame its next value before the line that stores it. */
struct early_value {
	struct location
		slot;     /* set if this line is the one, and the slot had the variable until now */
	bool is_possible; /* else, whether the value may be a later line's */
};

struct early_value early_value_at(const struct eval_context *context,
				  const struct location_list *list, list_evaluator *evaluate,
				  uint32_t line);
/* LLVM goes on naming the frame pointer after an epilogue has given it the caller's value. */
bool counts_from_callers_frame(const struct eval_context *context, const struct location *location);
/* Whether a line before that one assigns to the variable's slot, by a store that is yet to run. */
bool awaits_store(const struct eval_context *context, const struct variable *variable,
		  uint32_t line);
/*
 * Whether code by gcc has computed in a register that holds a part of a struct parameter. gcc keeps
 * the location whether that has assigned to the member, or has only used it up.
 */
bool is_changed_in_place(const struct eval_context *context, const struct variable *variable);
/*
 * LLVM gives a constant address to a variable where it loads that address. If the passes of an
 * unrolled loop have different ones, the last that it loads then stands for all.
 */
bool may_be_of_other_pass(const struct eval_context *context, const struct location *location);
