/* What lies inside a struct or a function type: members, base classes, variants, parameters. */
#pragma once

#include "dwarf/die.h"
#include "type/type.h"

struct member_reader {
	struct debug_info *info;
	/* The type that a DIE's DW_AT_type names. */
	const struct type *(*type_of)(struct debug_info *info, const struct die *die);
};

/* Fills the `members` of the type that `die` describes, and its `details` if it has room for them.
 */
void members_read(const struct member_reader *reader, const struct die *die, struct type *type);
