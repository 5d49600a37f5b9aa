#include "dwarf/abbreviations.h"

enum {
	MAX_ABBREVIATION_CODE = 1 << 20
};

static bool read_specs(struct byte_cursor *cursor, struct arena *arena,
		       struct abbreviation_table *table, struct abbreviation *out)
{
	for (;;) {
		uint64_t name = cursor_uleb(cursor), form = cursor_uleb(cursor);

		if (!name && !form)
			return !cursor->failed;
		struct attribute_spec spec = {
			.name = (uint32_t)name,
			.form = (uint16_t)form,
			.size = (int16_t)form_size(&table->encoding, form),
			.constant = form == DW_FORM_implicit_const ? cursor_sleb(cursor) : 0,
		};

		if (spec.size == FORM_UNKNOWN)
			return false;
		if (name == DW_AT_sibling && form == DW_FORM_ref4 && out->size >= 0)
			out->sibling = out->size;
		if (attribute_is_origin(name) && !form_is_local_reference(form))
			out->refers_outside = true;
		if (spec.size < 0)
			out->size = FORM_SIZE_VARIES;
		else if (out->size >= 0)
			out->size += spec.size;
		vector_push(arena, &table->specs, spec);
		out->spec_count++;
	}
}

bool abbreviations_read(struct bytes section, const struct unit_header *header, struct arena *arena,
			struct abbreviation_table *table)
{
	struct byte_cursor cursor = cursor_at(section, header->abbreviations);

	table->encoding = header->encoding;
	table->by_code.count = table->specs.count = 0;
	for (uint64_t code; (code = cursor_uleb(&cursor));) {
		struct abbreviation abbreviation = {
			.first_spec = (uint32_t)table->specs.count,
			.sibling = NO_SIBLING,
		};

		abbreviation.tag = (uint32_t)cursor_uleb(&cursor);
		abbreviation.has_children = cursor_byte(&cursor);
		if (code > MAX_ABBREVIATION_CODE ||
		    !read_specs(&cursor, arena, table, &abbreviation))
			return false;
		while (table->by_code.count <= code)
			vector_push(arena, &table->by_code, (struct abbreviation){0});
		table->by_code.items[code] = abbreviation;
	}
	return !cursor.failed;
}
