/* Tells whether two definitions of a type are the same. */
#pragma once

#include "type/type.h"

/* Whether two types have the same names and layout. What they point to is compared by name. */
bool type_same_layout(const struct type *a, const struct type *b);
