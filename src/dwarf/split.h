/* Split DWARF: finding the .dwo file that has a unit's entries. */
#pragma once

#include "dwarf/unit.h"

/* The other half of an opened skeleton; any other unit itself. NULL after noting a failure. */
struct unit *split_unit_find(struct unit *unit);
