/*
 * clang gives a struct parameter in memory a location even if the function never reads it. Its
 * callers then need not copy the struct there.
 */
#pragma once

#include "dwarf/expression.h"

enum struct_reading {
	STRUCT_IS_READ,
	STRUCT_MAY_BE_UNREAD, /* it is assigned to, or may be handed on */
	STRUCT_IS_UNUSED,
};

/* STRUCT_IS_READ for any other kind of parameter. */
enum struct_reading struct_parameter_reading(struct eval_context context, const struct die *die,
					     const struct type *type);
