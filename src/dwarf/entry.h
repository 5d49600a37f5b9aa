/*
 * Debugging information entries. libdw walks them and finds their attributes; values that lead out
 * of the unit are read here, since the unit's handle does not see that far.
 */
#pragma once

#include "dwarf/unit.h"

enum {
	MAX_ENTRY_DEPTH = 512
};

/* Both give false at the end, and after noting corruption. */
bool entry_first_child(struct debug_info *info, Dwarf_Die *parent, Dwarf_Die *child);
bool entry_next(struct debug_info *info, Dwarf_Die *entry);

#define for_each_child(info, child, parent)                                                        \
	for (bool more_##child = entry_first_child(info, parent, &(child)); more_##child;          \
	     more_##child = entry_next(info, &(child)))

/* The value as it is encoded: an index or offset is not followed. */
struct form_value attribute_value(struct unit *unit, const Dwarf_Attribute *attribute);
bool attribute_entry(struct debug_info *info, Dwarf_Attribute *attribute, Dwarf_Die *target);

/* These read the entry's own attributes. */
uint64_t entry_number(Dwarf_Die *entry, unsigned int name, uint64_t otherwise);
bool entry_flag(Dwarf_Die *entry, unsigned int name);
/* Whether a function says that it has an entry for each call that it makes. */
bool entry_lists_calls(Dwarf_Die *function);
/* False if it is absent, or a constant rather than an address. */
bool entry_address(struct unit *unit, Dwarf_Die *entry, unsigned int name, uint64_t *address);
bool entry_reference(struct debug_info *info, Dwarf_Die *entry, unsigned int name,
		     Dwarf_Die *target);

/* These also look in the abstract entry that it is a copy of, and in its declaration. */
bool entry_find(struct debug_info *info, Dwarf_Die *entry, unsigned int name,
		Dwarf_Attribute *attribute);
const char *entry_string(struct debug_info *info, Dwarf_Die *entry, unsigned int name);
uint64_t entry_find_number(struct debug_info *info, Dwarf_Die *entry, unsigned int name);
const char *entry_linkage_name(struct debug_info *info, Dwarf_Die *entry);

/* The abstract entry that this one is a copy of, through any copies between; else itself. */
Dwarf_Die entry_origin(struct debug_info *info, Dwarf_Die *entry);
/* The same, and on to the declaration, which stands in its class or namespace. */
Dwarf_Die entry_declaration(struct debug_info *info, Dwarf_Die *entry);
