#include "dwarf/unit.h"

#include <inttypes.h>

#include "dwarf/package.h"

static struct dwarf_unit *create_unit(struct dwarf_file *file, enum section_id id, uint64_t offset)
{
	struct bytes section = file_section(file, id);
	struct unit_header header;

	if (!(id == SECTION_TYPES ? type_unit_header_read : unit_header_read)(section, offset,
									      &header)) {
		note_corruption(file, "the unit at offset %#" PRIx64 " has a bad header", offset);
		return NULL;
	}
	return arena_new(&file->info->arena, struct dwarf_unit, .file = file, .header = header,
			 .start = section.data + offset, .end = section.data + header.end);
}

struct dwarf_unit *unit_at_offset(struct dwarf_file *file, uint64_t offset)
{
	void **slot =
		table_slot(&file->info->arena, &file->unit_by_offset, &offset, sizeof(offset));

	if (!*slot)
		*slot = create_unit(file, SECTION_INFO, offset);
	return *slot;
}

/* A pass over all units holds only a window of the file in memory. */
struct dwarf_unit *file_next_unit(struct dwarf_file *file, const struct dwarf_unit *previous)
{
	const uint64_t window = 4 << 20;
	uint64_t offset = previous ? previous->header.end : 0;

	if (has_failed(file->info) || offset >= file_section(file, SECTION_INFO).size)
		return NULL;
	if (previous && previous->header.offset / window != offset / window)
		file_release(file, SECTION_INFO, previous->header.offset / window * window,
			     offset / window * window);
	return unit_at_offset(file, offset);
}

static int compare_offset_with_unit(const void *key, const void *item)
{
	const uint64_t offset = *(const uint64_t *)key;
	const struct unit_header *header = &(*(struct dwarf_unit *const *)item)->header;

	return offset < header->offset ? -1 : offset >= header->end;
}

struct dwarf_unit *unit_holding(struct dwarf_file *file, uint64_t offset)
{
	struct dwarf_unit *last =
		file->units.count ? file->units.items[file->units.count - 1] : NULL;

	while (!last || last->header.end <= offset) {
		last = file_next_unit(file, last);
		if (!last)
			return NULL;
		vector_push(&file->info->arena, &file->units, last);
	}
	struct dwarf_unit **found = bsearch(&offset, file->units.items, file->units.count,
					    sizeof(*found), compare_offset_with_unit);

	return found ? *found : NULL;
}

static void index_signature(struct dwarf_unit *unit)
{
	const struct unit_header *header = &unit->header;

	if (header->type != DW_UT_type && header->type != DW_UT_split_type)
		return;
	void **slot = table_slot(&unit->file->info->arena, &unit->file->unit_by_signature,
				 &header->signature, sizeof(header->signature));

	if (!*slot)
		*slot = unit;
}

static const struct table *index_signatures(struct dwarf_file *file)
{
	if (file->has_signatures)
		return &file->unit_by_signature;
	for_each_unit(unit, file)
		index_signature(unit);
	for (uint64_t offset = 0; offset < file_section(file, SECTION_TYPES).size;) {
		struct dwarf_unit *unit = create_unit(file, SECTION_TYPES, offset);

		if (!unit)
			break;
		index_signature(unit);
		offset = unit->header.end;
	}
	file->has_signatures = !has_failed(file->info);
	return &file->unit_by_signature;
}

struct dwarf_unit *unit_with_signature(struct dwarf_file *file, uint64_t signature)
{
	if (file->package)
		file = package_part(file->package, true, signature) ?: file;
	return table_get(index_signatures(file), &signature, sizeof(signature));
}

void file_type_units(struct dwarf_file *file, struct arena *arena, unit_vector *found)
{
	const struct table *index = index_signatures(file);

	for (size_t i = 0; i < index->capacity; i++) {
		if (index->entries[i].key)
			vector_push(arena, found, index->entries[i].value);
	}
}

uint64_t unit_address(struct dwarf_unit *unit, uint64_t index)
{
	struct dwarf_unit *skeleton = unit->skeleton;
	size_t size = unit->header.encoding.address_size;
	struct byte_cursor cursor = cursor_at(file_section(skeleton->file, SECTION_ADDR),
					      skeleton->address_base + index * size);
	uint64_t address = cursor_unsigned(&cursor, size);

	if (cursor.failed)
		note_corruption(unit->file, "an address lies outside .debug_addr");
	return address;
}
