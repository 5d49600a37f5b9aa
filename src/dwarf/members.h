/* What lies inside a struct or a function type: members, base classes, variants, parameters. */
#pragma once

#include "dwarf/die.h"
#include "type/type.h"

/* Fills the `members` of the type that `die` describes, and its `details` if it has room for them.
 */
void members_read(struct debug_info *info, const struct die *die, struct type *type);
