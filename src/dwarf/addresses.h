/* From a code address to its unit and function. Each lookup gives NULL if there is none. */
#pragma once

#include "dwarf/body.h"

/* With split DWARF this gives the split unit, which has the DIEs. */
struct dwarf_unit *unit_at_address(struct debug_info *info, uint64_t address);
struct body *body_at_address(struct debug_info *info, uint64_t address);
