/* The names that enum(FAMILY) and flags(FAMILY) give to numbers. */
#pragma once

#include "resolve/scope.h"

/*
 * Fills in the names of a FORMAT_ENUM or FORMAT_FLAGS. `name` is an enum's name, one of its
 * enumerators or a prefix; if it is NULL, the object's own type is meant.
 */
struct error *scope_add_names(struct scope *scope, const char *name, const struct object *object,
			      struct plan_format *format) MUST_CHECK;
