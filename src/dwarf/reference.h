/*
 * Following references between DIEs, within a unit and across units and files. A function that
 * meets a bad reference notes corruption, and gives false or nothing.
 */
#pragma once

#include "dwarf/die.h"
#include "dwarf/root.h"

/* The DIE at an offset from the start of a unit, which is opened if need be. */
bool unit_die(struct dwarf_unit *unit, uint64_t offset, struct die *die);
/* The DIE at an offset in the file's .debug_info. */
bool file_die(struct dwarf_file *file, uint64_t offset, struct die *die);
/* The DIE that an attribute refers to. */
bool attribute_die(const struct die_attribute *attribute, struct die *target);
/* The DIE that one of the DIE's own attributes refers to; false if it lacks the attribute. */
bool die_reference(const struct die *die, unsigned int name, struct die *target);

/* These four look in the DIE, then in its abstract origin and in its declaration. */
bool die_find(const struct die *die, unsigned int name, struct die_attribute *attribute);
const char *die_string(const struct die *die, unsigned int name);
uint64_t die_find_number(const struct die *die, unsigned int name);
const char *die_linkage_name(const struct die *die);

/* The DIE at the end of the chain of DW_AT_abstract_origin; with none, the DIE itself. */
struct die die_origin(const struct die *die);
/* As die_origin(), and on through DW_AT_specification to the DIE in its class or namespace. */
struct die die_declaration(const struct die *die);

/* Appends an open unit and, each once, the partial units that dwz has moved its DIEs to. */
void unit_with_imports(struct dwarf_unit *unit, struct arena *arena, unit_vector *units);
