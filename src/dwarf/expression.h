/* Turns a DWARF location expression into a location: all of it, or LOCATION_NONE. */
#pragma once

#include "dwarf/body.h"

/* Where an expression is evaluated. */
struct site {
	struct debug_info *info;
	struct copy *copy; /* NULL outside any function */
	uint64_t address;
	uint32_t view;
	unsigned int depth; /* of expressions that refer to others */
};

/* `unit` is the one that the expression is from. */
struct location evaluate_location(const struct site *site, struct unit *unit,
				  struct bytes expression);
/* An object whose bytes are known. */
struct location location_of_bytes(struct arena *arena, struct bytes bytes);
