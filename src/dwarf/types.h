/* Reading types into the common model. */
#pragma once

#include "dwarf/unit.h"

/* The type that the entry describes. */
const struct type *type_from_entry(struct debug_info *info, Dwarf_Die *entry);
/* The type that the entry has: its DW_AT_type, or void. */
const struct type *entry_type(struct debug_info *info, Dwarf_Die *entry);
