/* Finding the DIEs that have a name, with the raw scan. */
#pragma once

#include "dwarf/scan.h"
#include "dwarf/unit.h"

struct name_match {
	struct dwarf_unit *unit; /* with split DWARF, the split unit; perhaps not yet open */
	struct scanned_die die;
};

typedef VECTOR(struct name_match) name_match_vector;

/*
 * The DIEs with the last part of `name`: in the unit and those that it imports, or with NULL in
 * the whole image. Answers are kept, since each site of a spec asks the same.
 */
const name_match_vector *names_find(struct debug_info *info, struct dwarf_unit *unit,
				    enum scan_kind kind, const char *name);
/* Every enum of the unit and those that it imports, or with NULL of the whole image. */
void names_find_enums(struct debug_info *info, struct dwarf_unit *unit, struct arena *arena,
		      name_match_vector *found);
/*
 * Reads the DIE of a match. False if `name` has namespaces or classes, and they are not the DIE's.
 */
bool match_die(const struct name_match *match, const char *name, struct die *die);

/* Appends every unit that may have code of what debug_info_find_functions() is asked for. */
void names_find_function_units(struct debug_info *info, const char *name, bool is_glob,
			       struct arena *arena, unit_vector *found);
/*
 * Reports a .dwo that a search had to skip: as a warning if the search `has_found` something, else
 * as a failure.
 */
void names_missing(struct debug_info *info, bool has_found);
/* Whether `name` is `wanted`, or that with template arguments. */
bool name_matches(const char *name, const char *wanted);
