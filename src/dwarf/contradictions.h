/* Holds the locations that an optimizing compiler gives against the code that it has made. */
#pragma once

#include "dwarf/expression.h"
#include "dwarf/lists.h"

/* What is left of the location that the list gives here, without the parts that cannot be true. */
struct location without_contradicted(const struct eval_context *context, const struct die *die,
				     const struct location_list *list, struct location location);
/*
 * Whether a parameter is a struct among the stack arguments that no instruction reads. clang gives
 * it a location, though its callers may leave it unset.
 */
bool parameter_is_unread(struct eval_context context, const struct die *die);
/* Whether a line before that one assigns to the variable's slot, by a store that is yet to run. */
bool awaits_store(const struct eval_context *context, const struct variable *variable,
		  uint32_t line);
