#include "dwarf/die.h"

/* Reads the DIE whose code, which is not 0, the cursor has just passed. */
static bool make_die(struct dwarf_unit *unit, const uint8_t *start, uint64_t code,
		     const struct byte_cursor *cursor, struct die *die)
{
	const struct abbreviation *abbreviation = abbreviation_find(unit->abbreviations, code);

	if (!abbreviation || cursor->failed)
		return false;
	*die = (struct die){start, cursor->at, abbreviation, unit};
	return true;
}

bool die_at(struct dwarf_unit *unit, uint64_t offset, struct die *die)
{
	if (offset >= (uint64_t)(unit->end - unit->start))
		return false;
	struct byte_cursor cursor = {.at = unit->start + offset, .end = unit->end};
	uint64_t code = cursor_uleb(&cursor);

	return make_die(unit, unit->start + offset, code, &cursor, die);
}

static struct byte_cursor values_of(const struct die *die)
{
	return (struct byte_cursor){.at = die->values, .end = die->unit->end};
}

/* Reads the DIE at the cursor. A null DIE ends a list of siblings, and so does the unit's end. */
static bool read_sibling(struct dwarf_unit *unit, struct byte_cursor cursor, struct die *die)
{
	const uint8_t *start = cursor.at;
	uint64_t code = cursor_left(&cursor) ? cursor_uleb(&cursor) : 0;

	if (!code && !cursor.failed)
		return false;
	if (make_die(unit, start, code, &cursor, die))
		return true;
	note_corruption(unit->file, "an entry cannot be read");
	return false;
}

bool die_first_child(const struct die *parent, struct die *child)
{
	struct byte_cursor cursor = values_of(parent);

	if (!parent->abbreviation->has_children)
		return false;
	abbreviation_skip_values(parent->unit->abbreviations, parent->abbreviation, &cursor);
	return read_sibling(parent->unit, cursor, child);
}

/*
 * Moves the cursor past a DIE's values, and past its children if it has a sibling link. Gives
 * whether children are still to come.
 */
static bool skip_die(const struct dwarf_unit *unit, const struct abbreviation *abbreviation,
		     struct byte_cursor *cursor)
{
	uint64_t sibling = abbreviation_skip_values(unit->abbreviations, abbreviation, cursor);

	if (!sibling || !abbreviation->has_children)
		return abbreviation->has_children;
	/* A link that leads backwards wraps round to a distance that fails the cursor. */
	cursor_bytes(cursor, sibling - (uint64_t)(cursor->at - unit->start));
	return false;
}

bool die_next_sibling(struct die *die)
{
	struct dwarf_unit *unit = die->unit;
	struct byte_cursor cursor = values_of(die);

	for (size_t depth = skip_die(unit, die->abbreviation, &cursor);
	     depth && cursor_left(&cursor);) {
		uint64_t code = cursor_uleb(&cursor);
		const struct abbreviation *abbreviation =
			abbreviation_find(unit->abbreviations, code);

		if (!code)
			depth--;
		else if (abbreviation)
			depth += skip_die(unit, abbreviation, &cursor);
		else
			cursor_fail(&cursor);
	}
	return read_sibling(unit, cursor, die);
}

static const struct attribute_spec *find_spec(const struct die *die, unsigned int name)
{
	for (uint32_t i = 0; i < die->abbreviation->spec_count; i++) {
		const struct attribute_spec *spec =
			abbreviation_spec(die->unit->abbreviations, die->abbreviation, i);

		if (spec->name == name)
			return spec;
	}
	return NULL;
}

bool die_has(const struct die *die, unsigned int name)
{
	return find_spec(die, name);
}

bool die_attribute(const struct die *die, unsigned int name, struct die_attribute *attribute)
{
	const struct abbreviation_table *table = die->unit->abbreviations;
	const struct attribute_spec *wanted = find_spec(die, name);
	struct byte_cursor cursor = values_of(die);

	if (!wanted)
		return false;
	for (const struct attribute_spec *spec = abbreviation_spec(table, die->abbreviation, 0);
	     spec < wanted; spec++)
		attribute_spec_skip(table, spec, &cursor);
	*attribute = (struct die_attribute){die->unit, attribute_spec_read(table, wanted, &cursor)};
	if (cursor.failed)
		note_corruption(die->unit->file, "a value runs past its unit");
	return !cursor.failed;
}

bool attribute_number(const struct die_attribute *attribute, uint64_t *number)
{
	switch (attribute->value.form) {
	case DW_FORM_data1:
	case DW_FORM_data2:
	case DW_FORM_data4:
	case DW_FORM_data8:
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_implicit_const:
		*number = attribute->value.number;
		return true;
	default:
		return false;
	}
}

const char *attribute_string(const struct die_attribute *attribute)
{
	const struct dwarf_unit *unit = attribute->unit;
	struct string_sections sections = file_strings(unit->file);
	const char *string = form_string(&sections, &unit->header.encoding, unit->string_base,
					 &attribute->value);

	if (!string)
		note_corruption(unit->file, "a name lies outside the string table");
	return string;
}

uint64_t die_number(const struct die *die, unsigned int name, uint64_t otherwise)
{
	struct die_attribute attribute;
	uint64_t number;

	return die_attribute(die, name, &attribute) && attribute_number(&attribute, &number)
		       ? number
		       : otherwise;
}

const char *die_own_string(const struct die *die, unsigned int name)
{
	struct die_attribute attribute;

	return die_attribute(die, name, &attribute) ? attribute_string(&attribute) : NULL;
}

bool die_flag(const struct die *die, unsigned int name)
{
	struct die_attribute attribute;

	return die_attribute(die, name, &attribute) && attribute.value.number &&
	       (attribute.value.form == DW_FORM_flag ||
		attribute.value.form == DW_FORM_flag_present);
}

bool die_lists_calls(const struct die *function)
{
	return die_flag(function, DW_AT_call_all_calls) ||
	       die_flag(function, DW_AT_GNU_all_call_sites);
}

bool die_address(const struct die *die, unsigned int name, uint64_t *address)
{
	struct die_attribute attribute;

	if (!die_attribute(die, name, &attribute))
		return false;
	struct form_value value = attribute.value;

	if (value.form == DW_FORM_addr)
		*address = value.number;
	else if (value.form == DW_FORM_addrx || value.form == DW_FORM_GNU_addr_index ||
		 (value.form >= DW_FORM_addrx1 && value.form <= DW_FORM_addrx4))
		*address = unit_address(die->unit, value.number);
	else
		return false;
	return true;
}
