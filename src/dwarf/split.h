/* Split DWARF: finding the .dwo file that has a unit's DIEs. */
#pragma once

#include "dwarf/unit.h"

/* The split unit of a skeleton, or any other unit itself; opened. NULL after noting a failure. */
struct dwarf_unit *unit_with_dies(struct dwarf_unit *unit);
