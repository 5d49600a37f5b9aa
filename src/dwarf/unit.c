#include "dwarf/unit.h"

#include <inttypes.h>

#include "dwarf/entry.h"
#include "dwarf/handle.h"
#include "dwarf/split.h"

static struct unit *create_unit(struct dwarf_file *file, struct bytes section, uint64_t offset)
{
	struct unit_header header;

	if (!unit_header_read(section, offset, &header)) {
		note_corruption(file->info, file,
				"the unit at offset %#" PRIx64 " has a bad header", offset);
		return NULL;
	}
	return arena_new(&file->info->arena, struct unit, .file = file, .header = header,
			 .end = section.data + header.end);
}

struct unit *unit_at_offset(struct dwarf_file *file, uint64_t offset)
{
	void **slot =
		table_slot(&file->info->arena, &file->unit_by_offset, &offset, sizeof(offset));

	if (!*slot)
		*slot = create_unit(file, file_section(file, SECTION_INFO), offset);
	return *slot;
}

/* A pass over all units holds only a window of the file in memory. */
struct unit *file_next_unit(struct dwarf_file *file, const struct unit *previous)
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

/* Where a split unit's part of a section starts: after the header, which DWARF 4 lacks. */
static uint64_t default_base(const struct unit *unit, unsigned int fields_size)
{
	const struct encoding *encoding = &unit->header.encoding;

	return encoding->version < 5 ? 0 : (encoding->offset_size == 8 ? 12 : 4) + fields_size;
}

static uint64_t root_offset(struct unit *unit, unsigned int name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(&unit->root, name, &attribute))
		return otherwise;
	return attribute_value(unit, &attribute).number;
}

static bool is_older(const char *producer, const char *prefix, unsigned long version)
{
	const char *found = strstr(producer, prefix);

	return found && strtoul(found + strlen(prefix), NULL, 10) < version;
}

static void read_root(struct unit *unit)
{
	struct debug_info *info = unit->file->info;

	table_set_pointer(info, &info->unit_by_cu, unit->root.cu, unit);
	unit->skeleton = unit;
	unit->string_base = root_offset(unit, DW_AT_str_offsets_base, default_base(unit, 4));
	unit->address_base =
		root_offset(unit, DW_AT_addr_base, root_offset(unit, DW_AT_GNU_addr_base, 0));
	unit->range_base =
		root_offset(unit, DW_AT_rnglists_base,
			    root_offset(unit, DW_AT_GNU_ranges_base, default_base(unit, 8)));
	unit->location_base = root_offset(unit, DW_AT_loclists_base, default_base(unit, 8));
	unit->language = entry_number(&unit->root, DW_AT_language, 0);
	unit->directory = entry_string(info, &unit->root, DW_AT_comp_dir);
	if (unit->file->role != FILE_SPLIT)
		entry_address(unit, &unit->root, DW_AT_low_pc, &unit->base_address);
	const char *producer = entry_string(info, &unit->root, DW_AT_producer);

	unit->is_from_clang = producer && strstr(producer, "clang");
	unit->predates_nocall = unit->is_from_clang && (is_older(producer, "clang version ", 15) ||
							is_older(producer, "rustc version 1.", 65));
}

bool unit_open(struct unit *unit)
{
	if (unit->is_open)
		return !unit->is_broken;
	Dwarf *dwarf = handle_for_unit(unit->file, &unit->header);

	unit->is_open = true;
	unit->is_broken =
		!dwarf_offdie(dwarf, unit->header.first_entry - unit->header.offset, &unit->root) ||
		dwarf_tag(&unit->root) == DW_TAG_invalid;
	if (unit->is_broken)
		note_corruption(unit->file->info, unit->file,
				"the unit at offset %#" PRIx64 " has no root", unit->header.offset);
	else
		read_root(unit);
	return !unit->is_broken;
}

struct unit *unit_entries(struct unit *unit)
{
	if (!unit_open(unit))
		return NULL;
	if (!unit->split)
		unit->split = split_unit_find(unit);
	return unit->split;
}

/* A unit of .debug_types is reached only through the whole file's handle. */
static struct unit *open_type_unit(struct dwarf_file *file, const Dwarf_Die *root, uint64_t offset)
{
	struct unit *unit = create_unit(file, file_section(file, SECTION_TYPES), offset);

	if (unit) {
		unit->is_open = true;
		unit->root = *root;
		read_root(unit);
	}
	return unit;
}

struct unit *unit_of(struct debug_info *info, Dwarf_CU *cu)
{
	struct unit *unit = table_get_pointer(&info->unit_by_cu, cu);
	Dwarf_Die root;

	if (unit)
		return unit;
	struct dwarf_file *file = file_of(info, cu);

	if (!dwarf_cu_die(cu, &root, NULL, NULL, NULL, NULL, NULL, NULL)) {
		note_corruption(info, file, "%s", dwarf_errmsg(-1));
		return NULL;
	}
	uint64_t offset = dwarf_dieoffset(&root) - dwarf_cuoffset(&root);
	struct bytes types = file_section(file, SECTION_TYPES);

	if ((uintptr_t)root.addr - (uintptr_t)types.data < types.size)
		return open_type_unit(file, &root, offset);
	unit = unit_at_offset(file, offset);
	if (!unit || !unit_open(unit))
		return NULL;
	table_set_pointer(info, &info->unit_by_cu, cu, unit);
	return unit;
}

static bool check_entry(struct dwarf_file *file, Dwarf_Die *entry)
{
	if (entry && dwarf_tag(entry) != DW_TAG_invalid)
		return true;
	note_corruption(file->info, file, "a reference leads to no entry");
	return false;
}

bool unit_entry(struct unit *unit, uint64_t offset, Dwarf_Die *entry)
{
	return check_entry(unit->file,
			   dwarf_offdie(dwarf_cu_getdwarf(unit->root.cu), offset, entry));
}

bool file_entry(struct dwarf_file *file, uint64_t offset, Dwarf_Die *entry)
{
	return check_entry(file, dwarf_offdie(handle_for_file(file), offset, entry));
}

uint64_t unit_address(struct unit *unit, uint64_t index)
{
	struct unit *skeleton = unit->skeleton;
	size_t size = unit->header.encoding.address_size;
	struct cursor cursor = cursor_at(file_section(skeleton->file, SECTION_ADDR),
					 skeleton->address_base + index * size);
	uint64_t address = cursor_unsigned(&cursor, size);

	if (cursor.failed)
		note_corruption(unit->file->info, unit->file,
				"an address lies outside .debug_addr");
	return address;
}

void unit_family(struct unit *unit, struct arena *arena, unit_vector *family)
{
	struct debug_info *info = unit->file->info;
	struct table seen = {0};

	vector_push(arena, family, unit);
	for (size_t i = family->count - 1; i < family->count; i++) {
		Dwarf_Die child, root;

		for_each_child(info, child, &family->items[i]->root) {
			if (dwarf_tag(&child) != DW_TAG_imported_unit ||
			    !entry_reference(info, &child, DW_AT_import, &root))
				continue;
			struct unit *imported = unit_of(info, root.cu);
			void **slot = table_slot(arena, &seen, &imported, sizeof(imported));

			if (imported && !*slot)
				*slot = *vector_push(arena, family, imported);
		}
	}
}
