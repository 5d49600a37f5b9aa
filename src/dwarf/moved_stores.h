/* Stores and calls that are on the wrong side of a statement, going by their lines. */
#pragma once

#include "dwarf/store_inquiry.h"

/* Whether a later line's comes before the point. Sets `has_doubtful_store` too. */
bool inquiry_has_early_store(struct store_inquiry *inquiry);
/* Whether the node, which is reached from the point with no jump back, has an earlier line's. */
bool inquiry_is_late_store(struct store_inquiry *inquiry, uint32_t node);
