/*
 * A unit's table in .debug_abbrev. A DIE is a code that picks an abbreviation from the table,
 * followed by the values of the attributes that the abbreviation lists.
 */
#pragma once

#include "base/vector.h"
#include "dwarf/format.h"

enum {
	NO_SIBLING = -1
};

struct attribute_spec {
	int64_t constant; /* the value, for DW_FORM_implicit_const */
	uint32_t name;
	uint16_t form;
	int16_t size; /* in bytes, or FORM_SIZE_VARIES */
};

struct abbreviation {
	uint32_t tag; /* 0 if the code is not in use */
	uint32_t first_spec, spec_count;
	int64_t size;    /* of all the values, or FORM_SIZE_VARIES */
	int64_t sibling; /* the offset of a four-byte DW_AT_sibling among them, or NO_SIBLING */
	bool has_children;
	bool refers_outside; /* its abstract origin or specification may be in another unit */
};

struct abbreviation_table {
	struct encoding encoding;
	VECTOR(struct abbreviation) by_code;
	VECTOR(struct attribute_spec) specs;
};

/*
 * Replaces the contents of `table` with the unit's, and reuses its memory. False if it is corrupt.
 */
bool abbreviations_read(struct bytes section, const struct unit_header *header, struct arena *arena,
			struct abbreviation_table *table);

/* NULL if the table has no such code. */
static inline const struct abbreviation *abbreviation_find(const struct abbreviation_table *table,
							   uint64_t code)
{
	return code < table->by_code.count && table->by_code.items[code].tag
		       ? &table->by_code.items[code]
		       : NULL;
}

static inline const struct attribute_spec *
abbreviation_spec(const struct abbreviation_table *table, const struct abbreviation *abbreviation,
		  uint32_t index)
{
	return &table->specs.items[abbreviation->first_spec + index];
}

static inline struct form_value attribute_spec_read(const struct abbreviation_table *table,
						    const struct attribute_spec *spec,
						    struct byte_cursor *cursor)
{
	if (spec->form == DW_FORM_implicit_const)
		return (struct form_value){spec->form, .number = (uint64_t)spec->constant};
	return form_read(cursor, &table->encoding, spec->form);
}

static inline void attribute_spec_skip(const struct abbreviation_table *table,
				       const struct attribute_spec *spec,
				       struct byte_cursor *cursor)
{
	if (spec->size >= 0)
		cursor_bytes(cursor, (uint64_t)spec->size);
	else
		form_read(cursor, &table->encoding, spec->form);
}

/*
 * Moves the cursor past the values of a DIE. Gives the DIE's DW_AT_sibling, as an offset in its
 * unit, or 0. It is inline because a scan calls it for each of millions of DIEs.
 */
static inline uint64_t abbreviation_skip_values(const struct abbreviation_table *table,
						const struct abbreviation *abbreviation,
						struct byte_cursor *cursor)
{
	uint32_t sibling = 0;

	if (abbreviation->size >= 0) {
		struct bytes values = cursor_bytes(cursor, (uint64_t)abbreviation->size);

		if (abbreviation->sibling != NO_SIBLING && values.data)
			memcpy(&sibling, values.data + abbreviation->sibling, sizeof(sibling));
		return sibling;
	}
	for (uint32_t i = 0; i < abbreviation->spec_count; i++) {
		const struct attribute_spec *spec = abbreviation_spec(table, abbreviation, i);

		if (spec->name == DW_AT_sibling && form_is_local_reference(spec->form))
			sibling = (uint32_t)attribute_spec_read(table, spec, cursor).number;
		else
			attribute_spec_skip(table, spec, cursor);
	}
	return sibling;
}
