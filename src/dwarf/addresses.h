/* From an address to its unit and function. Each gives NULL if there is none. */
#pragma once

#include "dwarf/body.h"

/* The half of the unit that has the entries. */
struct dwarf_unit *unit_at_address(struct debug_info *info, uint64_t address);
struct body *unit_body_at(struct dwarf_unit *unit, uint64_t address);
struct body *body_at_address(struct debug_info *info, uint64_t address);
