/* Reading types into the common model. */
#pragma once

#include "dwarf/unit.h"

/* The type that the entry describes. */
const struct type *type_from_die(struct debug_info *info, const struct die *die);
/* The type that the entry has: its DW_AT_type, or void. */
const struct type *die_type(struct debug_info *info, const struct die *die);
