/* Where a variable is at a site. */
#pragma once

#include "dwarf/expression.h"

/* Unless the site `is_in_scope`, only a location that names the site's address counts. */
struct location entry_location(const struct site *site, Dwarf_Die *entry, bool is_in_scope);
/* What DW_OP_fbreg counts from; EXPR_UNAVAILABLE while the frame is not set up. */
const struct expr *frame_base_at(const struct site *site);
