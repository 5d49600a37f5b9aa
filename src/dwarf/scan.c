/*
 * An entry in .debug_info is a number that picks an abbreviation, then the values that the
 * abbreviation lists. Most abbreviations list only values of fixed sizes, so once the unit's table
 * is read, passing an entry is one addition, and passing its children is one sibling link. Only
 * entries of the kind that is looked for are read value by value.
 */
#include "dwarf/scan.h"

enum {
	MAX_ABBREVIATION_CODE = 1 << 20,
	MAX_LINKS = 8, /* from an entry to the one that has its name */
	NO_SIBLING = -1,
};

struct attribute_layout {
	int64_t constant;
	uint32_t name, form;
	int size;
};

struct abbreviation {
	uint32_t tag; /* 0 if the code is not in use */
	uint32_t first_attribute, attribute_count;
	int64_t size;    /* of all the values, or FORM_SIZE_VARIES */
	int64_t sibling; /* the place of a four-byte sibling link among them, or NO_SIBLING */
	bool has_children, refers_outside;
};

struct walk {
	struct scanner *scanner;
	const struct unit_header *header;
	struct bytes unit; /* from the start of the section to the end of the unit */
	uint64_t string_base;
	bool is_plain;
	const u64_vector *marks;
	size_t mark_index;
	const char *problem;
};

void scanner_deinit(struct scanner *scanner)
{
	arena_deinit(&scanner->arena);
}

static bool is_link(uint64_t attribute)
{
	return attribute == DW_AT_abstract_origin || attribute == DW_AT_specification;
}

static bool is_local_reference(uint64_t form)
{
	return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
}

static bool read_layouts(struct walk *walk, struct cursor *cursor, struct abbreviation *out)
{
	struct scanner *scanner = walk->scanner;

	for (;;) {
		uint64_t name = cursor_uleb(cursor), form = cursor_uleb(cursor);

		if (!name && !form)
			return !cursor->failed;
		struct attribute_layout layout = {
			.name = (uint32_t)name,
			.form = (uint32_t)form,
			.size = form_size(&walk->header->encoding, form),
			.constant = form == DW_FORM_implicit_const ? cursor_sleb(cursor) : 0,
		};

		if (layout.size == FORM_UNKNOWN)
			return false;
		if (name == DW_AT_sibling && form == DW_FORM_ref4 && out->size >= 0)
			out->sibling = out->size;
		if (is_link(name) && !is_local_reference(form))
			out->refers_outside = true;
		if (layout.size < 0)
			out->size = FORM_SIZE_VARIES;
		else if (out->size >= 0)
			out->size += layout.size;
		vector_push(&scanner->arena, &scanner->attributes, layout);
		out->attribute_count++;
	}
}

static bool read_abbreviations(struct walk *walk)
{
	struct scanner *scanner = walk->scanner;
	struct cursor cursor = cursor_at(scanner->abbreviations, walk->header->abbreviations);

	scanner->table.count = scanner->attributes.count = 0;
	for (uint64_t code; (code = cursor_uleb(&cursor));) {
		struct abbreviation abbreviation = {
			.first_attribute = (uint32_t)scanner->attributes.count,
			.sibling = NO_SIBLING,
		};

		abbreviation.tag = (uint32_t)cursor_uleb(&cursor);
		abbreviation.has_children = cursor_byte(&cursor);
		if (code > MAX_ABBREVIATION_CODE || !read_layouts(walk, &cursor, &abbreviation))
			return false;
		while (scanner->table.count <= code)
			vector_push(&scanner->arena, &scanner->table, (struct abbreviation){0});
		scanner->table.items[code] = abbreviation;
	}
	return !cursor.failed;
}

static const struct abbreviation *find_abbreviation(const struct scanner *scanner, uint64_t code)
{
	if (code >= scanner->table.count || !scanner->table.items[code].tag)
		return NULL;
	return &scanner->table.items[code];
}

static const struct attribute_layout *
layout_of(const struct walk *walk, const struct abbreviation *abbreviation, uint32_t index)
{
	return &walk->scanner->attributes.items[abbreviation->first_attribute + index];
}

static struct form_value read_value(const struct walk *walk, struct cursor *cursor,
				    const struct attribute_layout *layout)
{
	if (layout->form == DW_FORM_implicit_const)
		return (struct form_value){layout->form, .number = (uint64_t)layout->constant};
	return form_read(cursor, &walk->header->encoding, layout->form);
}

/* Passes the values of an entry, and gives its sibling link or 0. */
static uint64_t pass_values(const struct walk *walk, struct cursor *cursor,
			    const struct abbreviation *abbreviation)
{
	uint32_t sibling = 0;

	if (abbreviation->size >= 0) {
		struct bytes values = cursor_bytes(cursor, (uint64_t)abbreviation->size);

		if (abbreviation->sibling != NO_SIBLING && values.data)
			memcpy(&sibling, values.data + abbreviation->sibling, sizeof(sibling));
		return sibling;
	}
	for (uint32_t i = 0; i < abbreviation->attribute_count; i++) {
		const struct attribute_layout *layout = layout_of(walk, abbreviation, i);

		if (layout->name == DW_AT_sibling && is_local_reference(layout->form))
			sibling = (uint32_t)read_value(walk, cursor, layout).number;
		else if (layout->size >= 0)
			cursor_bytes(cursor, (uint64_t)layout->size);
		else
			read_value(walk, cursor, layout);
	}
	return sibling;
}

static void read_root(struct walk *walk, struct cursor cursor)
{
	const struct abbreviation *root = find_abbreviation(walk->scanner, cursor_uleb(&cursor));
	const struct encoding *encoding = &walk->header->encoding;

	/* A split unit's string offsets follow the header of their section. */
	walk->string_base = encoding->version >= 5 ? 2U * encoding->offset_size : 0;
	for (uint32_t i = 0; root && i < root->attribute_count; i++) {
		const struct attribute_layout *layout = layout_of(walk, root, i);
		uint64_t number = read_value(walk, &cursor, layout).number;

		if (layout->name == DW_AT_language)
			walk->is_plain = language_is_plain(number);
		else if (layout->name == DW_AT_str_offsets_base)
			walk->string_base = number;
	}
}

static void read_name(struct walk *walk, const struct form_value *value, const char **name)
{
	if (*name)
		return;
	*name = form_string(&walk->scanner->strings, &walk->header->encoding, walk->string_base,
			    value);
	if (!*name)
		walk->problem = "a name lies outside the string table";
}

static void read_constant(const struct form_value *value, struct scan_entry *entry)
{
	entry->value = value->number;
	entry->is_negative =
		(value->form == DW_FORM_sdata || value->form == DW_FORM_implicit_const) &&
		(int64_t)value->number < 0;
}

/* Adds what the entry at `offset` says, and gives the offset of the one that it completes, or 0. */
static uint64_t read_entry(struct walk *walk, uint64_t offset, struct scan_entry *entry)
{
	struct cursor cursor = cursor_at(walk->unit, offset);
	const struct abbreviation *abbreviation =
		find_abbreviation(walk->scanner, cursor_uleb(&cursor));
	uint64_t link = 0;

	if (!abbreviation) {
		walk->problem = "a reference leads to no entry";
		return 0;
	}
	entry->is_named_elsewhere |= abbreviation->refers_outside;
	for (uint32_t i = 0; i < abbreviation->attribute_count; i++) {
		const struct attribute_layout *layout = layout_of(walk, abbreviation, i);
		struct form_value value = read_value(walk, &cursor, layout);

		if (layout->name == DW_AT_name)
			read_name(walk, &value, &entry->name);
		else if (layout->name == DW_AT_linkage_name ||
			 layout->name == DW_AT_MIPS_linkage_name)
			read_name(walk, &value, &entry->linkage_name);
		else if (layout->name == DW_AT_byte_size)
			entry->size = value.number;
		else if (layout->name == DW_AT_decl_line)
			entry->line = value.number;
		else if (layout->name == DW_AT_const_value)
			read_constant(&value, entry);
		else if (layout->name == DW_AT_declaration && offset == entry->offset)
			entry->is_declaration = value.number;
		else if (is_link(layout->name) && is_local_reference(value.form))
			link = walk->header->offset + value.number;
	}
	return link;
}

static bool visit(struct walk *walk, uint64_t offset, uint32_t tag)
{
	struct scan_entry entry = {.offset = offset, .tag = tag, .is_plain = walk->is_plain};

	for (int links = 0; offset && links < MAX_LINKS; links++)
		offset = read_entry(walk, offset, &entry);
	/* The definition follows with no name of its own, and so with no mark. C does that to
	 * variables only. */
	if (entry.is_declaration && (tag == DW_TAG_variable || !walk->is_plain))
		walk->marks = NULL;
	return !walk->problem && walk->scanner->visit(&entry, walk->scanner->context);
}

static bool is_record(uint32_t tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_wanted(enum scan_kind kind, const struct abbreviation *abbreviation)
{
	uint32_t tag = abbreviation->tag;

	switch (kind) {
	case SCAN_FUNCTIONS:
		return tag == DW_TAG_subprogram ||
		       (tag == DW_TAG_inlined_subroutine && abbreviation->refers_outside);
	case SCAN_VARIABLES:
		return tag == DW_TAG_variable;
	case SCAN_TYPES:
		return is_record(tag) || tag == DW_TAG_enumeration_type || tag == DW_TAG_typedef;
	default:
		return tag == DW_TAG_enumerator;
	}
}

static bool may_hold_wanted(const struct walk *walk, uint32_t tag)
{
	enum scan_kind kind = walk->scanner->kind;

	if (is_record(tag))
		return !walk->is_plain || kind == SCAN_TYPES || kind == SCAN_ENUMERATORS;
	switch (tag) {
	case DW_TAG_enumeration_type:
		return kind == SCAN_ENUMERATORS || !walk->is_plain;
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
		return kind == SCAN_FUNCTIONS;
	case DW_TAG_array_type:
	case DW_TAG_subroutine_type:
	case DW_TAG_call_site:
	case DW_TAG_GNU_call_site:
		return false;
	default:
		return true;
	}
}

/* The first mark at or after `offset`; `offset` itself if all entries count. */
static uint64_t next_mark(struct walk *walk, uint64_t offset)
{
	const u64_vector *marks = walk->marks;
	size_t *index = &walk->mark_index;

	if (!marks)
		return offset;
	while (*index < marks->count && marks->items[*index] < offset)
		++*index;
	return *index < marks->count ? marks->items[*index] : UINT64_MAX;
}

static const char *check_padding(struct cursor cursor)
{
	while (cursor_left(&cursor))
		if (cursor_byte(&cursor))
			return "its entries end before the unit does";
	return NULL;
}

static const char *walk_entries(struct walk *walk, struct cursor cursor)
{
	/* Entries deeper than `shown_depth` are children that no sibling link led past. */
	size_t depth = 0, shown_depth = SIZE_MAX;
	const uint8_t *section = walk->unit.data;

	do {
		uint64_t offset = (uint64_t)(cursor.at - section), code = cursor_uleb(&cursor);

		if (!code) {
			if (!depth)
				break;
			if (--depth <= shown_depth)
				shown_depth = SIZE_MAX;
			continue;
		}
		const struct abbreviation *abbreviation = find_abbreviation(walk->scanner, code);

		if (!abbreviation)
			return "an entry has an unknown abbreviation";
		uint64_t sibling = pass_values(walk, &cursor, abbreviation);
		uint64_t end = (uint64_t)(cursor.at - section);
		uint64_t mark = next_mark(walk, offset);

		if (cursor.failed)
			return "an entry runs past the end of the unit";
		if (mark == UINT64_MAX)
			return NULL;
		if (mark < end && depth <= shown_depth &&
		    is_wanted(walk->scanner->kind, abbreviation) &&
		    !visit(walk, offset, abbreviation->tag))
			return walk->problem;
		if (!abbreviation->has_children)
			continue;
		bool is_shown = may_hold_wanted(walk, abbreviation->tag);
		uint64_t next = walk->header->offset + sibling;

		if (sibling && (next < end || next > walk->unit.size))
			return "a sibling link leads out of the unit";
		if (sibling && depth && (!is_shown || mark >= next)) {
			cursor.at = section + next;
			continue;
		}
		if (!is_shown)
			shown_depth = SMALLER(shown_depth, depth);
		depth++;
	} while (depth && cursor_left(&cursor));
	return check_padding(cursor);
}

const char *scan_unit(struct scanner *scanner, const struct unit_header *header,
		      const u64_vector *marks)
{
	struct walk walk = {scanner, header, .unit = {scanner->info.data, header->end},
			    .marks = marks};
	struct cursor cursor = cursor_at(walk.unit, header->first_entry);

	if (!read_abbreviations(&walk))
		return "its abbreviations cannot be read";
	read_root(&walk, cursor);
	return walk_entries(&walk, cursor);
}
