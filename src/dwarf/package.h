/* A .dwp file, which packs the sections of many .dwo files and indexes them by their units' IDs. */
#pragma once

#include "dwarf/file.h"

/*
 * The parts of the package's sections that belong to the compilation unit with that ID, or to the
 * type unit with that signature, as a file of their own. NULL if it has no such unit.
 */
struct dwarf_file *package_part(struct dwarf_file *package, bool is_type, uint64_t id);
