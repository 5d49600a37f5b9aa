/* Reading DWARF types into the model of type/type.h. */
#pragma once

#include "dwarf/unit.h"

/* The type that the DIE describes. */
const struct type *type_from_die(struct debug_info *info, const struct die *die);
/* The type that the DIE has: its DW_AT_type, or void. */
const struct type *die_type(struct debug_info *info, const struct die *die);
