/*
 * Range lists and location lists. They are read here because libdw leaves out what tells apart the
 * statements at one address: location views, and ranges that are empty.
 */
#pragma once

#include "dwarf/unit.h"

/*
 * Appends the DIE's code ranges in the order given. Empty ranges are kept, and those that the
 * linker discarded are not.
 */
void die_ranges(const struct die *die, struct arena *arena, range_vector *ranges);

/* An expression holds from the view `start_view` of `start` up to `end_view` of `end`. */
struct location_entry {
	uint64_t start, end;
	uint32_t start_view, end_view;
	struct bytes expression;
};

struct location_list {
	struct dwarf_unit *unit;
	VECTOR(struct location_entry) entries;
	bool is_single; /* one expression, for wherever its DIE is in scope */
};

/* Reads an attribute of the DIE itself, such as DW_AT_location. False if it has none. */
bool location_list_read(const struct die *die, unsigned int name, struct arena *arena,
			struct location_list *list);
bool location_entry_holds(const struct location_entry *entry, uint64_t address, uint32_t view);
/* The entry that holds there, or NULL. */
const struct location_entry *location_list_entry(const struct location_list *list, uint64_t address,
						 uint32_t view);
