/*
 * Walking the DIEs of an open unit, and reading a DIE's own attributes.
 *
 * libdw is not used for this. It reaches a unit only through the header of every unit before it,
 * which for a vmlinux adds a quarter to the time of a lookup and maps in over 100 MB. It also takes
 * its sections straight from an ELF file, whereas file.h inflates and relocates each on first use.
 */
#pragma once

#include "dwarf/unit.h"

enum {
	MAX_DIE_DEPTH = 512
};

struct die_attribute {
	struct dwarf_unit *unit; /* of the DIE that has the attribute */
	struct form_value value; /* as it is encoded: an index or offset is not followed */
};

/*
 * Reads the DIE at an offset from the start of the unit. False if there is none; nothing is noted.
 */
bool die_at(struct dwarf_unit *unit, uint64_t offset, struct die *die);

static inline int die_tag(const struct die *die)
{
	return (int)die->abbreviation->tag;
}

/* These two give false when there is no such DIE, and after noting corruption. */
bool die_first_child(const struct die *parent, struct die *child);
bool die_next_sibling(struct die *die);

#define for_each_child(child, parent)                                                              \
	for (bool more_##child = die_first_child(parent, &(child)); more_##child;                  \
	     more_##child = die_next_sibling(&(child)))

bool die_has(const struct die *die, unsigned int name);
/* False if the DIE does not have the attribute. */
bool die_attribute(const struct die *die, unsigned int name, struct die_attribute *attribute);
/* False if the attribute is not a constant. */
bool attribute_number(const struct die_attribute *attribute, uint64_t *number);
/* NULL after noting corruption. */
const char *attribute_string(const struct die_attribute *attribute);

/* The constant that the attribute holds, or else `otherwise`. */
uint64_t die_number(const struct die *die, unsigned int name, uint64_t otherwise);
/* NULL if the DIE does not have the attribute. */
const char *die_own_string(const struct die *die, unsigned int name);
bool die_flag(const struct die *die, unsigned int name);
/* Whether a function says that it has a DIE for each call that it makes. */
bool die_lists_calls(const struct die *function);
/* False if the attribute is absent, or is a constant rather than an address. */
bool die_address(const struct die *die, unsigned int name, uint64_t *address);
