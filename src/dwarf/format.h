/* The encodings that DWARF's sections share: lengths, unit headers and the forms of values. */
#pragma once

#include <dwarf.h>

#include "dwarf/cursor.h"

struct encoding {
	uint16_t version;
	uint8_t offset_size, address_size;
};

/* Offsets are from the start of the unit's section, unless a comment says otherwise. */
struct unit_header {
	struct encoding encoding;
	uint8_t type; /* before DWARF 5: DW_UT_type in .debug_types, else DW_UT_compile */
	uint64_t offset, first_die, end;
	uint64_t abbreviations;       /* the offset in .debug_abbrev */
	uint64_t split_id;            /* of a skeleton or split unit in DWARF 5 */
	uint64_t signature, type_die; /* of a type unit; the offset is from the start of the unit */
};

/* Reads the length that a unit or table starts with, and gives a cursor over what it covers. */
struct byte_cursor read_contribution(struct byte_cursor *cursor, uint8_t *offset_size);
bool unit_header_read(struct bytes info, uint64_t offset, struct unit_header *header);
/* Reads the header of a unit in .debug_types, where DWARF 4 keeps its type units. */
bool type_unit_header_read(struct bytes types, uint64_t offset, struct unit_header *header);

enum {
	FORM_SIZE_VARIES = -1,
	FORM_UNKNOWN = -2,
};

/* How many bytes a value of the form takes, or FORM_SIZE_VARIES or FORM_UNKNOWN. */
int form_size(const struct encoding *encoding, uint64_t form);

/* Whether the form refers to a DIE by an offset within the same unit. */
static inline bool form_is_local_reference(uint64_t form)
{
	return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
}

/* Whether the attribute refers to a DIE that supplies the attributes which this DIE leaves out. */
static inline bool attribute_is_origin(uint64_t name)
{
	return name == DW_AT_abstract_origin || name == DW_AT_specification;
}

struct form_value {
	uint64_t form;      /* with DW_FORM_indirect resolved */
	uint64_t number;    /* a constant, offset, index or address */
	struct bytes block; /* a block, or a string that stands in place */
};

/*
 * Reads one value. An unknown form fails the cursor. The value of a DW_FORM_implicit_const is in
 * the abbreviation, and is not read here.
 */
struct form_value form_read(struct byte_cursor *cursor, const struct encoding *encoding,
			    uint64_t form);

/* The sections that strings lie in. Each ends in a zero byte, or is empty. */
struct string_sections {
	struct bytes strings, line_strings, offsets;
	struct bytes shared_strings; /* .debug_str of the file that dwz made */
};

/*
 * The string that a value names; NULL if it names none or is out of bounds. `base` is where the
 * unit's part of .debug_str_offsets starts.
 */
const char *form_string(const struct string_sections *sections, const struct encoding *encoding,
			uint64_t base, const struct form_value *value);

/* Whether the language is C or assembly, which have neither namespaces nor methods. */
bool language_is_c_like(uint64_t language);
bool language_is_cxx(uint64_t language);
