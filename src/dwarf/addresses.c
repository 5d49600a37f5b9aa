/*
 * .debug_aranges leads from an address to its unit without a look at any other. clang leaves it
 * out, so when it has no answer the roots of the units that it does not list are read.
 */
#include "dwarf/addresses.h"

#include "dwarf/lists.h"
#include "dwarf/root.h"
#include "dwarf/split.h"

struct unit_range {
	uint64_t start, end, unit;
};

struct address_index {
	VECTOR(struct unit_range) ranges;
	struct table listed; /* the offsets of units */
	bool is_complete;
};

static void add_range(struct debug_info *info, uint64_t start, uint64_t end, uint64_t unit)
{
	if (is_code_address(info, start))
		vector_push(&info->arena, &info->addresses->ranges,
			    (struct unit_range){start, end, unit});
}

static bool read_range_set(struct debug_info *info, struct byte_cursor *section)
{
	const uint8_t *start = section->at;
	uint8_t offset_size;
	struct byte_cursor set = read_contribution(section, &offset_size);

	cursor_unsigned(&set, 2); /* version */
	uint64_t unit = cursor_unsigned(&set, offset_size);
	size_t size = cursor_byte(&set);

	cursor_byte(&set); /* segment size */
	if (set.failed || (size != 4 && size != 8))
		return false;
	cursor_bytes(&set, -(size_t)(set.at - start) % (2 * size));
	while (cursor_left(&set)) {
		uint64_t address = cursor_unsigned(&set, size);

		add_range(info, address, address + cursor_unsigned(&set, size), unit);
	}
	*table_slot(&info->arena, &info->addresses->listed, &unit, sizeof(unit)) = info;
	return !set.failed;
}

static void read_aranges(struct debug_info *info)
{
	struct byte_cursor section = cursor_at(file_section(info->file, SECTION_ARANGES), 0);

	info->addresses = arena_alloc(&info->arena, 1, sizeof(*info->addresses));
	while (cursor_left(&section) && !has_failed(info))
		if (!read_range_set(info, &section))
			note_corruption(info->file, ".debug_aranges cannot be read");
}

static void read_unlisted_units(struct debug_info *info)
{
	CLEANUP_ARENA struct arena scratch = {0};

	info->addresses->is_complete = true;
	for_each_unit(unit, info->file) {
		uint64_t offset = unit->header.offset;
		range_vector ranges = {0};

		if (table_get(&info->addresses->listed, &offset, sizeof(offset)) ||
		    !unit_open(unit))
			continue;
		die_ranges(&unit->root, &scratch, &ranges);
		vector_for_each(range, &ranges)
			add_range(info, range->start, range->end, offset);
	}
}

static struct dwarf_unit *search_ranges(struct debug_info *info, uint64_t address)
{
	vector_for_each(range, &info->addresses->ranges)
		if (range->start <= address && address < range->end)
			return unit_at_offset(info->file, range->unit);
	return NULL;
}

struct dwarf_unit *unit_at_address(struct debug_info *info, uint64_t address)
{
	if (!is_code_address(info, address))
		return NULL;
	if (!info->addresses)
		read_aranges(info);
	struct dwarf_unit *unit = search_ranges(info, address);

	if (!unit && !info->addresses->is_complete) {
		read_unlisted_units(info);
		unit = search_ranges(info, address);
	}
	return unit ? unit_with_dies(unit) : NULL;
}

static struct body *described_body(struct debug_info *info, uint64_t address)
{
	struct dwarf_unit *unit = unit_at_address(info, address);

	if (!unit)
		return NULL;

	struct outline *outline = unit_outline(unit);

	vector_for_each(node, &outline->nodes) {
		struct copy *copy =
			ranges_hold(&node->ranges, address) ? node_copy(unit, node) : NULL;

		if (copy)
			return copy->body;
	}
	return NULL;
}

struct body *body_at_address(struct debug_info *info, uint64_t address)
{
	struct body *body = described_body(info, address);
	struct symbol_table *table = NULL;

	if (body)
		return body;
	note_failure(info, binary_symbols(info->binary, &table));

	const struct symbol *symbol = table ? symbol_table_at(table, address) : NULL;

	if (symbol && address - symbol->address < SMALLER(symbol->size, MAX_ENTRY_PADDING))
		body = described_body(info, symbol->address + symbol->size - 1);
	return body && body_is_padding(body, address) ? body : NULL;
}
