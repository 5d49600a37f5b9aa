/* The units of a file: listing them, opening one, and finding the one for an address. */
#pragma once

#include "dwarf/file.h"

struct unit {
	struct dwarf_file *file;
	struct unit_header header;
	const uint8_t *end; /* of its bytes */
	bool is_open, is_broken;

	/* The rest is set when it is opened. */
	Dwarf_Die root;
	/*
	 * With split DWARF a unit is in two halves: the skeleton in the main file has the lines and
	 * addresses, the other in a .dwo has the entries. Otherwise both point to the unit itself.
	 */
	struct unit *skeleton, *split;
	const char *directory;
	uint64_t language;
	bool is_from_clang;
	bool predates_nocall; /* its LLVM does not mark a function whose type it has changed */
	uint64_t base_address;
	/* Where its part of each of these sections starts. */
	uint64_t string_base, address_base, range_base, location_base;

	struct line_table *lines;
	struct outline *outline;
};

typedef VECTOR(struct unit *) unit_vector;

/* The unit after `previous`, or with NULL the first. NULL at the end, and once anything fails. */
struct unit *file_next_unit(struct dwarf_file *file, const struct unit *previous);

#define for_each_unit(name, file)                                                                  \
	for (struct unit * (name) = NULL; ((name) = file_next_unit(file, name));)

/* The functions here that can fail give NULL or false after noting a failure. */
struct unit *unit_at_offset(struct dwarf_file *file, uint64_t offset);
/* Reads the unit's root. */
bool unit_open(struct unit *unit);
/* The opened half of the unit that has the entries. */
struct unit *unit_entries(struct unit *unit);
/* The opened unit that libdw knows as `cu`. */
struct unit *unit_of(struct debug_info *info, Dwarf_CU *cu);
/* The entry at an offset from the start of the opened unit. */
bool unit_entry(struct unit *unit, uint64_t offset, Dwarf_Die *entry);
/* The entry at an offset in the file's .debug_info. */
bool file_entry(struct dwarf_file *file, uint64_t offset, Dwarf_Die *entry);
/* Address number `index` of the unit's part of .debug_addr. */
uint64_t unit_address(struct unit *unit, uint64_t index);
/* Appends the opened unit and, each once, the partial units that dwz has moved its entries to. */
void unit_family(struct unit *unit, struct arena *arena, unit_vector *family);
