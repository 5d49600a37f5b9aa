/* The units of a file: listing them, and finding one by offset or signature. */
#pragma once

#include "dwarf/abbreviations.h"
#include "dwarf/file.h"

/* A debugging information entry (DIE), as a place in an open unit. die.h reads it. */
struct die {
	const uint8_t *addr; /* of its first byte; equal DIEs have equal addresses */
	const uint8_t *values;
	const struct abbreviation *abbreviation;
	struct dwarf_unit *unit;
};

struct dwarf_unit {
	struct dwarf_file *file;
	struct unit_header header;
	const uint8_t *start, *end; /* of its bytes */
	bool is_open, is_broken;

	/* unit_open() sets the members from here on. */
	const struct abbreviation_table *abbreviations;
	struct die root;
	/*
	 * Split DWARF has two units for one source file: the skeleton in the main file has the
	 * lines and addresses, and the split unit in a .dwo has the DIEs. Otherwise both point to
	 * this unit.
	 */
	struct dwarf_unit *skeleton, *split;
	const char *directory;
	uint64_t language;
	bool is_from_clang;
	bool predates_llvm_15;
	uint64_t base_address;
	/* Where its part of each of these sections starts. */
	uint64_t string_base, address_base, range_base, location_base;

	struct line_table *lines;
	struct outline *outline;
};

typedef VECTOR(struct dwarf_unit *) unit_vector;

/* The unit after `previous`, or with NULL the first. NULL at the end, and once anything fails. */
struct dwarf_unit *file_next_unit(struct dwarf_file *file, const struct dwarf_unit *previous);

#define for_each_unit(name, file)                                                                  \
	for (struct dwarf_unit * (name) = NULL; ((name) = file_next_unit(file, name));)

/* The unit that starts at an offset in .debug_info; NULL after noting corruption. */
struct dwarf_unit *unit_at_offset(struct dwarf_file *file, uint64_t offset);
/* The unit whose bytes include an offset in .debug_info, or NULL. */
struct dwarf_unit *unit_holding(struct dwarf_file *file, uint64_t offset);
void file_type_units(struct dwarf_file *file, struct arena *arena, unit_vector *found);
/* The type unit that a DW_FORM_ref_sig8 refers to, or NULL. */
struct dwarf_unit *unit_with_signature(struct dwarf_file *file, uint64_t signature);
/* Address number `index` of the unit's part of .debug_addr. */
uint64_t unit_address(struct dwarf_unit *unit, uint64_t index);
