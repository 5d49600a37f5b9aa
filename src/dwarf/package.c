#include "dwarf/package.h"

enum {
	ID_SIZE = 8,
	CELL_SIZE = 4,
};

/* A hash table of IDs, the row of each, and for each row an offset and a size in every column. */
struct package_index {
	uint64_t version, columns, rows, slots;
	struct bytes ids, row_numbers, sections, offsets, sizes;
};

static uint64_t cell(struct bytes table, uint64_t index, size_t size)
{
	struct byte_cursor cursor = cursor_at(table, index * size);

	return cursor_unsigned(&cursor, size);
}

static bool read_index(struct bytes section, struct package_index *index)
{
	struct byte_cursor cursor = cursor_at(section, 0);

	index->version = cursor_unsigned(&cursor, CELL_SIZE);
	index->columns = cursor_unsigned(&cursor, CELL_SIZE);
	index->rows = cursor_unsigned(&cursor, CELL_SIZE);
	index->slots = cursor_unsigned(&cursor, CELL_SIZE);
	index->ids = cursor_bytes(&cursor, index->slots * ID_SIZE);
	index->row_numbers = cursor_bytes(&cursor, index->slots * CELL_SIZE);
	index->sections = cursor_bytes(&cursor, index->columns * CELL_SIZE);
	index->offsets = cursor_bytes(&cursor, index->rows * index->sections.size);
	index->sizes = cursor_bytes(&cursor, index->rows * index->sections.size);
	return !cursor.failed && (index->version == 2 || index->version == 5);
}

/* Rows count from 1. Gives 0 if there is none. */
static uint64_t find_row(const struct package_index *index, uint64_t id)
{
	const uint64_t mask = index->slots - 1, stride = (id >> 32 & mask) | 1;

	for (uint64_t i = 0, slot = id & mask; i < index->slots;
	     i++, slot = (slot + stride) & mask) {
		const uint64_t row = cell(index->row_numbers, slot, CELL_SIZE);

		if (!row || cell(index->ids, slot, ID_SIZE) == id)
			return row;
	}
	return 0;
}

/* SECTION_COUNT for one that is not read, such as the macros. */
static enum section_id section_of_column(uint64_t version, uint64_t code)
{
	switch (code) {
	case DW_SECT_INFO:
		return SECTION_INFO;
	case DW_SECT_INFO + 1: /* which DWARF 5 has withdrawn */
		return SECTION_TYPES;
	case DW_SECT_ABBREV:
		return SECTION_ABBREV;
	case DW_SECT_LINE:
		return SECTION_LINE;
	case DW_SECT_LOCLISTS:
		return version == 5 ? SECTION_LOCLISTS : SECTION_LOC;
	case DW_SECT_STR_OFFSETS:
		return SECTION_STR_OFFSETS;
	case DW_SECT_RNGLISTS:
		return version == 5 ? SECTION_RNGLISTS : SECTION_COUNT;
	default:
		return SECTION_COUNT;
	}
}

static struct dwarf_file *cut_part(struct dwarf_file *package, const struct package_index *index,
				   uint64_t row)
{
	struct dwarf_file *part =
		arena_new(&package->info->arena, struct dwarf_file, .info = package->info,
			  .binary = package->binary, .role = FILE_SPLIT, .package = package);

	for (size_t i = 0; i < SECTION_COUNT; i++)
		part->sections[i].is_loaded = true;
	part->sections[SECTION_STR].bytes = file_section(package, SECTION_STR);
	for (uint64_t column = 0; column < index->columns; column++) {
		const enum section_id id =
			section_of_column(index->version, cell(index->sections, column, CELL_SIZE));
		const uint64_t at = (row - 1) * index->columns + column,
			       size = cell(index->sizes, at, CELL_SIZE);

		if (id == SECTION_COUNT || !size)
			continue;

		struct byte_cursor cursor =
			cursor_at(file_section(package, id), cell(index->offsets, at, CELL_SIZE));

		part->sections[id].bytes = cursor_bytes(&cursor, size);
		if (cursor.failed)
			note_corruption(package, "a unit lies outside %s.dwo", section_name(id));
	}
	return part;
}

struct dwarf_file *package_part(struct dwarf_file *package, bool is_type, uint64_t id)
{
	const enum section_id section = is_type ? SECTION_TU_INDEX : SECTION_CU_INDEX;
	const uint64_t key[] = {is_type, id};
	void **part = table_slot(&package->info->arena, &package->parts, key, sizeof(key));
	struct package_index index;

	if (*part || !file_section(package, section).size)
		return *part;
	if (!read_index(file_section(package, section), &index)) {
		note_corruption(package, "%s cannot be read", section_name(section));
		return NULL;
	}

	const uint64_t row = find_row(&index, id);

	return *part = row ? cut_part(package, &index, row) : NULL;
}
