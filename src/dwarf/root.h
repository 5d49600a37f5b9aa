/* Opening a unit: reading its abbreviations, and what its root DIE says of the whole unit. */
#pragma once

#include "dwarf/unit.h"

/* Does nothing for a unit that is open. False after noting corruption. */
bool unit_open(struct dwarf_unit *unit);
