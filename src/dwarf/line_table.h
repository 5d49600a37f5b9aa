/*
 * A unit's line table. It is read here because libdw does not number the views of an address,
 * mixes the rows of discarded code with the rest, and runs the whole program to name one file.
 */
#pragma once

#include "dwarf/unit.h"

struct line_row {
	uint64_t address;
	const char *file; /* or NULL */
	uint32_t line;
	uint32_t view; /* how many rows before it have the same address */
	uint16_t column;
	bool is_statement, ends_prologue;
};

typedef VECTOR(struct line_row) line_row_vector;

/* The path of the unit's file number `index`, or NULL. Equal paths are the same pointer. */
const char *unit_file(struct dwarf_unit *unit, uint64_t index);
/* The file that an attribute such as DW_AT_decl_file names, wherever die_find() finds it. */
const char *die_file(const struct die *die, unsigned int name);
/* As source_path_matches(), but the path may also be named with the unit's folder before it. */
bool unit_path_matches(const struct dwarf_unit *unit, const char *path, const char *wanted);

/* The unit's rows, in order of address and view. */
const line_row_vector *unit_rows(struct dwarf_unit *unit);
/* The index of the first row at or after the address. */
size_t rows_search(const line_row_vector *rows, uint64_t address);

/*
 * Appends the start address of each sequence, in every line table that lists a file with the base
 * name of `wanted`.
 */
void find_code_near_file(struct debug_info *info, const char *wanted, struct arena *arena,
			 u64_vector *addresses);
