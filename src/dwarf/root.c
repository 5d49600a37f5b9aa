#include "dwarf/root.h"

#include <inttypes.h>

#include "dwarf/die.h"

/* Where a split unit's part of a section starts: after the header, which DWARF 4 lacks. */
static uint64_t default_base(const struct dwarf_unit *unit, unsigned int fields_size)
{
	const struct encoding *encoding = &unit->header.encoding;

	return encoding->version < 5 ? 0 : (encoding->offset_size == 8 ? 12 : 4) + fields_size;
}

static uint64_t root_offset(struct dwarf_unit *unit, unsigned int name, uint64_t otherwise)
{
	struct die_attribute attribute;

	if (!die_attribute(&unit->root, name, &attribute))
		return otherwise;
	return attribute.value.number;
}

static bool is_older(const char *producer, const char *prefix, unsigned long version)
{
	const char *found = strstr(producer, prefix);

	return found && strtoul(found + strlen(prefix), NULL, 10) < version;
}

static void read_root(struct dwarf_unit *unit)
{
	unit->skeleton = unit;
	unit->string_base = root_offset(unit, DW_AT_str_offsets_base, default_base(unit, 4));
	unit->address_base =
		root_offset(unit, DW_AT_addr_base, root_offset(unit, DW_AT_GNU_addr_base, 0));
	unit->range_base =
		root_offset(unit, DW_AT_rnglists_base,
			    root_offset(unit, DW_AT_GNU_ranges_base, default_base(unit, 8)));
	unit->location_base = root_offset(unit, DW_AT_loclists_base, default_base(unit, 8));
	unit->language = die_number(&unit->root, DW_AT_language, 0);
	unit->directory = die_own_string(&unit->root, DW_AT_comp_dir);
	if (unit->file->role != FILE_SPLIT)
		die_address(&unit->root, DW_AT_low_pc, &unit->base_address);
	const char *producer = die_own_string(&unit->root, DW_AT_producer);

	unit->is_from_clang = producer && strstr(producer, "clang");
	unit->predates_llvm_15 =
		unit->is_from_clang && (is_older(producer, "clang version ", 15) ||
					is_older(producer, "rustc version 1.", 65));
}

/* The table is read in scratch memory and copied, so that only as much as it needs is kept. */
static const struct abbreviation_table *load_abbreviations(const struct dwarf_unit *unit)
{
	const struct encoding *encoding = &unit->header.encoding;
	const uint64_t key[] = {unit->header.abbreviations, encoding->version,
				encoding->offset_size, encoding->address_size};
	struct arena *arena = &unit->file->info->arena;
	void **slot = table_slot(arena, &unit->file->abbreviation_tables, key, sizeof(key));
	CLEANUP_ARENA struct arena scratch = {0};
	struct abbreviation_table table = {0};

	if (*slot || !abbreviations_read(file_section(unit->file, SECTION_ABBREV), &unit->header,
					 &scratch, &table))
		return *slot;
	table.by_code.items = arena_copy(arena, table.by_code.items,
					 table.by_code.count * sizeof(struct abbreviation));
	table.by_code.capacity = table.by_code.count;
	table.specs.items = arena_copy(arena, table.specs.items,
				       table.specs.count * sizeof(struct attribute_spec));
	table.specs.capacity = table.specs.count;
	*slot = arena_copy(arena, &table, sizeof(table));
	return *slot;
}

bool unit_open(struct dwarf_unit *unit)
{
	if (unit->is_open)
		return !unit->is_broken;
	unit->is_open = true;
	unit->abbreviations = load_abbreviations(unit);
	unit->is_broken = !unit->abbreviations ||
			  !die_at(unit, unit->header.first_die - unit->header.offset, &unit->root);
	if (unit->is_broken)
		note_corruption(unit->file, "the unit at offset %#" PRIx64 " has no root",
				unit->header.offset);
	else
		read_root(unit);
	return !unit->is_broken;
}
