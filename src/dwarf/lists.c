#include "dwarf/lists.h"

#include "dwarf/reference.h"

/* The kinds of entry in range and location lists, under their numbers in DWARF 5 location lists. */
enum list_item {
	ITEM_END = DW_LLE_end_of_list,
	ITEM_BASE_INDEX = DW_LLE_base_addressx,
	ITEM_INDEX_INDEX = DW_LLE_startx_endx,
	ITEM_INDEX_LENGTH = DW_LLE_startx_length,
	ITEM_OFFSETS = DW_LLE_offset_pair,
	ITEM_DEFAULT = DW_LLE_default_location,
	ITEM_BASE = DW_LLE_base_address,
	ITEM_START_END = DW_LLE_start_end,
	ITEM_START_LENGTH = DW_LLE_start_length,
	ITEM_VIEWS = 9, /* DW_LLE_GNU_view_pair, which older headers lack */
};

struct list_reader {
	struct dwarf_unit *unit;
	struct dwarf_file *file;
	enum section_id section;
	struct byte_cursor cursor;
	uint64_t base;
	bool is_base_discarded;
	struct location_entry entry; /* the last one read */
};

static bool holds_locations(const struct list_reader *reader)
{
	return reader->section == SECTION_LOC || reader->section == SECTION_LOCLISTS;
}

static uint64_t read_address(struct list_reader *reader)
{
	return cursor_unsigned(&reader->cursor, reader->unit->header.encoding.address_size);
}

static uint64_t read_indexed(struct list_reader *reader)
{
	return unit_address(reader->unit, cursor_uleb(&reader->cursor));
}

static void set_base(struct list_reader *reader, uint64_t base)
{
	reader->base = base;
	reader->is_base_discarded = base && !is_code_address(reader->file->info, base);
}

static void set_offsets(struct list_reader *reader, uint64_t start, uint64_t end)
{
	reader->entry.start = reader->is_base_discarded ? 0 : reader->base + start;
	reader->entry.end = reader->is_base_discarded ? 0 : reader->base + end;
}

/* Before DWARF 5 a list entry is two addresses, except in the location lists of a split unit. */
static enum list_item read_pair(struct list_reader *reader)
{
	uint64_t largest = UINT64_MAX >> (64 - 8 * reader->unit->header.encoding.address_size);
	uint64_t start = read_address(reader), end = read_address(reader);

	if (!start && !end)
		return ITEM_END;
	if (start == largest) {
		set_base(reader, end);
		return ITEM_BASE;
	}
	set_offsets(reader, start, end);
	return ITEM_OFFSETS;
}

static enum list_item read_tagged(struct list_reader *reader)
{
	struct location_entry *entry = &reader->entry;
	struct byte_cursor *cursor = &reader->cursor;
	unsigned int item = cursor_byte(cursor);
	uint64_t first;

	/*
	 * Range lists have no default entry, so from DW_RLE_base_address on their numbers are 1
	 * less.
	 */
	if (!holds_locations(reader) && item >= DW_RLE_base_address)
		item++;
	switch (item) {
	case ITEM_END:
		break;
	case ITEM_BASE_INDEX:
	case ITEM_BASE:
		set_base(reader, item == ITEM_BASE ? read_address(reader) : read_indexed(reader));
		reader->is_base_discarded |= !is_code_address(reader->file->info, reader->base);
		return ITEM_BASE;
	case ITEM_INDEX_INDEX:
		entry->start = read_indexed(reader);
		entry->end = read_indexed(reader);
		break;
	case ITEM_INDEX_LENGTH:
		entry->start = read_indexed(reader);
		entry->end =
			entry->start + (reader->section == SECTION_LOC ? cursor_unsigned(cursor, 4)
								       : cursor_uleb(cursor));
		break;
	case ITEM_OFFSETS:
		first = cursor_uleb(cursor);
		set_offsets(reader, first, cursor_uleb(cursor));
		break;
	case ITEM_DEFAULT:
		entry->end = UINT64_MAX;
		break;
	case ITEM_START_END:
		entry->start = read_address(reader);
		entry->end = read_address(reader);
		break;
	case ITEM_START_LENGTH:
		entry->start = read_address(reader);
		entry->end = entry->start + cursor_uleb(cursor);
		break;
	case ITEM_VIEWS:
		entry->start_view = (uint32_t)cursor_uleb(cursor);
		entry->end_view = (uint32_t)cursor_uleb(cursor);
		break;
	default:
		cursor_fail(cursor);
		return ITEM_END;
	}
	return item;
}

/* Reads up to the next entry that has addresses. */
static bool read_next(struct list_reader *reader)
{
	struct byte_cursor *cursor = &reader->cursor;
	bool saves_entries = reader->section == SECTION_RANGES ||
			     (reader->section == SECTION_LOC && reader->file->role != FILE_SPLIT);
	enum list_item item;

	reader->entry = (struct location_entry){0};
	do
		item = saves_entries ? read_pair(reader) : read_tagged(reader);
	while (item == ITEM_BASE || item == ITEM_VIEWS);
	if (item != ITEM_END && holds_locations(reader))
		reader->entry.expression = cursor_bytes(cursor, reader->section == SECTION_LOC
									? cursor_unsigned(cursor, 2)
									: cursor_uleb(cursor));
	if (cursor->failed)
		note_corruption(reader->file, "a list in %s cannot be read",
				section_name(reader->section));
	return item != ITEM_END && !cursor->failed;
}

static struct list_reader open_list(struct dwarf_unit *unit, bool is_locations,
				    const struct form_value *value)
{
	const struct encoding *encoding = &unit->header.encoding;
	struct list_reader reader = {.unit = unit, .file = unit->file};
	uint64_t base = is_locations ? unit->location_base : unit->range_base;
	uint64_t offset = value->number;

	if (encoding->version >= 5) {
		reader.section = is_locations ? SECTION_LOCLISTS : SECTION_RNGLISTS;
	} else if (is_locations) {
		reader.section = SECTION_LOC;
	} else {
		reader.section = SECTION_RANGES;
		reader.file = unit->skeleton->file;
		offset += unit->skeleton == unit ? 0 : base;
	}
	struct bytes section = file_section(reader.file, reader.section);

	if (value->form == DW_FORM_loclistx || value->form == DW_FORM_rnglistx) {
		struct byte_cursor slot = cursor_at(section, base + offset * encoding->offset_size);

		offset = base + cursor_unsigned(&slot, encoding->offset_size);
		if (slot.failed)
			offset = UINT64_MAX;
	}
	reader.cursor = cursor_at(section, offset);
	set_base(&reader, unit->base_address);
	return reader;
}

static void add_range(struct dwarf_unit *unit, struct arena *arena, range_vector *ranges,
		      uint64_t start, uint64_t end)
{
	if (start <= end && is_code_address(unit->file->info, start))
		vector_push(arena, ranges, (struct address_range){start, end});
}

void die_ranges(const struct die *die, struct arena *arena, range_vector *ranges)
{
	struct dwarf_unit *unit = die->unit;
	struct die_attribute attribute;
	uint64_t start, end;

	if (die_attribute(die, DW_AT_ranges, &attribute)) {
		struct form_value value = attribute.value;
		struct list_reader reader = open_list(unit, false, &value);

		while (read_next(&reader))
			add_range(unit, arena, ranges, reader.entry.start, reader.entry.end);
	} else if (die_address(die, DW_AT_low_pc, &start)) {
		if (!die_address(die, DW_AT_high_pc, &end))
			end = start + die_number(die, DW_AT_high_pc, 0);
		add_range(unit, arena, ranges, start, end);
	}
}

/* gcc puts a pair of view numbers for each entry of a list into a table of its own. */
static void read_views(const struct list_reader *reader, const struct die *die,
		       struct location_list *list)
{
	struct die_attribute attribute;

	if (!die_attribute(die, DW_AT_GNU_locviews, &attribute))
		return;
	uint64_t offset = attribute.value.number;

	if (reader->file->role == FILE_SPLIT)
		offset += list->unit->location_base;
	struct byte_cursor views = cursor_at(file_section(reader->file, reader->section), offset);

	vector_for_each(item, &list->entries) {
		item->start_view = (uint32_t)cursor_uleb(&views);
		item->end_view = (uint32_t)cursor_uleb(&views);
	}
	if (views.failed)
		note_corruption(reader->file, "location views cannot be read");
}

bool location_list_read(const struct die *die, unsigned int name, struct arena *arena,
			struct location_list *list)
{
	struct die_attribute attribute;

	*list = (struct location_list){.unit = die->unit};
	if (!die_attribute(die, name, &attribute))
		return false;
	struct form_value value = attribute.value;

	if (value.block.data) {
		list->is_single = true;
		vector_push(arena, &list->entries,
			    (struct location_entry){.end = UINT64_MAX, .expression = value.block});
		return true;
	}
	struct list_reader reader = open_list(list->unit, true, &value);

	while (read_next(&reader))
		vector_push(arena, &list->entries, reader.entry);
	if (name == DW_AT_location)
		read_views(&reader, die, list);
	return true;
}

bool location_entry_holds(const struct location_entry *entry, uint64_t address, uint32_t view)
{
	return (address > entry->start || (address == entry->start && view >= entry->start_view)) &&
	       (address < entry->end || (address == entry->end && view < entry->end_view));
}

const struct location_entry *location_list_entry(const struct location_list *list, uint64_t address,
						 uint32_t view)
{
	vector_for_each(item, &list->entries)
		if (location_entry_holds(item, address, view))
			return item;
	return NULL;
}
