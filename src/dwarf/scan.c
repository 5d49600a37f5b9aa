/*
 * Most abbreviations list only values of fixed sizes, so once the unit's table is read, skipping a
 * DIE is one addition, and skipping its children is one sibling link. Only DIEs of the kind that is
 * looked for are read value by value.
 */
#include "dwarf/scan.h"

enum {
	MAX_LINKS = 8 /* from a DIE to the one that has its name */
};

struct scan_walk {
	struct scanner *scanner;
	const struct unit_header *header;
	struct bytes unit; /* from the start of the section to the end of the unit */
	uint64_t string_base;
	bool is_c_like;
	const u64_vector *candidates;
	size_t candidate_index;
	const char *problem;
};

void scanner_deinit(struct scanner *scanner)
{
	arena_deinit(&scanner->arena);
}

static void read_root(struct scan_walk *walk, struct byte_cursor cursor)
{
	const struct abbreviation *root =
		abbreviation_find(&walk->scanner->table, cursor_uleb(&cursor));
	const struct encoding *encoding = &walk->header->encoding;

	/* A split unit's string offsets follow the header of their section. */
	walk->string_base = encoding->version >= 5 ? 2U * encoding->offset_size : 0;
	for (uint32_t i = 0; root && i < root->spec_count; i++) {
		const struct attribute_spec *spec =
			abbreviation_spec(&walk->scanner->table, root, i);
		uint64_t number = attribute_spec_read(&walk->scanner->table, spec, &cursor).number;

		if (spec->name == DW_AT_language)
			walk->is_c_like = language_is_c_like(number);
		else if (spec->name == DW_AT_str_offsets_base)
			walk->string_base = number;
	}
}

static void read_name(struct scan_walk *walk, const struct form_value *value, const char **name)
{
	if (*name)
		return;
	*name = form_string(&walk->scanner->strings, &walk->header->encoding, walk->string_base,
			    value);
	if (!*name)
		walk->problem = "a name lies outside the string table";
}

static void read_constant(const struct form_value *value, struct scanned_die *die)
{
	die->value = value->number;
	die->is_negative =
		(value->form == DW_FORM_sdata || value->form == DW_FORM_implicit_const) &&
		(int64_t)value->number < 0;
}

/*
 * Adds what the DIE at `offset` says. Gives the offset of its abstract origin or specification, or
 * 0.
 */
static uint64_t read_die(struct scan_walk *walk, uint64_t offset, struct scanned_die *die)
{
	struct byte_cursor cursor = cursor_at(walk->unit, offset);
	const struct abbreviation *abbreviation =
		abbreviation_find(&walk->scanner->table, cursor_uleb(&cursor));
	uint64_t link = 0;

	if (!abbreviation) {
		walk->problem = "a reference leads to no entry";
		return 0;
	}
	die->is_named_elsewhere |= abbreviation->refers_outside;
	for (uint32_t i = 0; i < abbreviation->spec_count; i++) {
		const struct attribute_spec *spec =
			abbreviation_spec(&walk->scanner->table, abbreviation, i);
		struct form_value value = attribute_spec_read(&walk->scanner->table, spec, &cursor);

		if (spec->name == DW_AT_name)
			read_name(walk, &value, &die->name);
		else if (spec->name == DW_AT_linkage_name || spec->name == DW_AT_MIPS_linkage_name)
			read_name(walk, &value, &die->linkage_name);
		else if (spec->name == DW_AT_byte_size)
			die->size = value.number;
		else if (spec->name == DW_AT_decl_line)
			die->line = value.number;
		else if (spec->name == DW_AT_const_value)
			read_constant(&value, die);
		else if (spec->name == DW_AT_declaration && offset == die->offset)
			die->is_declaration = value.number;
		else if (attribute_is_origin(spec->name) && form_is_local_reference(value.form))
			link = walk->header->offset + value.number;
	}
	return link;
}

static bool visit(struct scan_walk *walk, uint64_t offset, uint32_t tag, size_t depth)
{
	struct scanned_die die = {.offset = offset,
				  .tag = tag,
				  .depth = (uint32_t)depth,
				  .is_c_like = walk->is_c_like};

	for (int links = 0; offset && links < MAX_LINKS; links++)
		offset = read_die(walk, offset, &die);
	/*
	 * A declaration's definition may follow with no name of its own, which the prefilter cannot
	 * find, so the rest of the unit is read in full. In C that happens only to variables.
	 */
	if (die.is_declaration && (tag == DW_TAG_variable || !walk->is_c_like))
		walk->candidates = NULL;
	return !walk->problem && walk->scanner->visit(&die, walk->scanner->context);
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
	case SCAN_ENUMERATORS:
		return tag == DW_TAG_enumerator;
	}
	return false;
}

static bool may_hold_wanted(const struct scan_walk *walk, uint32_t tag)
{
	enum scan_kind kind = walk->scanner->kind;

	if (is_record(tag))
		return !walk->is_c_like || kind == SCAN_TYPES || kind == SCAN_ENUMERATORS;
	switch (tag) {
	case DW_TAG_enumeration_type:
		return kind == SCAN_ENUMERATORS || !walk->is_c_like;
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

/* The first candidate at or after `offset`; `offset` itself if all DIEs count. */
static uint64_t next_candidate(struct scan_walk *walk, uint64_t offset)
{
	const u64_vector *candidates = walk->candidates;
	size_t *index = &walk->candidate_index;

	if (!candidates)
		return offset;
	while (*index < candidates->count && candidates->items[*index] < offset)
		++*index;
	return *index < candidates->count ? candidates->items[*index] : UINT64_MAX;
}

static const char *check_padding(struct byte_cursor cursor)
{
	while (cursor_left(&cursor))
		if (cursor_byte(&cursor))
			return "its entries end before the unit does";
	return NULL;
}

static const char *walk_dies(struct scan_walk *walk, struct byte_cursor cursor)
{
	/* DIEs deeper than `shown_depth` are children that no sibling link led past. */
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
		const struct abbreviation *abbreviation =
			abbreviation_find(&walk->scanner->table, code);

		if (!abbreviation)
			return "an entry has an unknown abbreviation";
		uint64_t sibling =
			abbreviation_skip_values(&walk->scanner->table, abbreviation, &cursor);
		uint64_t end = (uint64_t)(cursor.at - section);
		uint64_t candidate = next_candidate(walk, offset);

		if (cursor.failed)
			return "an entry runs past the end of the unit";
		if (candidate == UINT64_MAX)
			return NULL;
		if (candidate < end && depth <= shown_depth &&
		    is_wanted(walk->scanner->kind, abbreviation) &&
		    !visit(walk, offset, abbreviation->tag, depth))
			return walk->problem;
		if (!abbreviation->has_children)
			continue;
		bool is_shown = may_hold_wanted(walk, abbreviation->tag);
		uint64_t next = walk->header->offset + sibling;

		if (sibling && (next < end || next > walk->unit.size))
			return "a sibling link leads out of the unit";
		if (sibling && depth && (!is_shown || candidate >= next)) {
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
		      const u64_vector *candidates)
{
	struct scan_walk walk = {scanner, header, .unit = {scanner->info.data, header->end},
				 .candidates = candidates};
	struct byte_cursor cursor = cursor_at(walk.unit, header->first_die);

	if (!abbreviations_read(scanner->abbreviations, header, &scanner->arena, &scanner->table))
		return "its abbreviations cannot be read";
	read_root(&walk, cursor);
	/* A static member's definition has no name, and may come before the member that has it. */
	if (scanner->kind == SCAN_VARIABLES && !walk.is_c_like)
		walk.candidates = NULL;
	return walk_dies(&walk, cursor);
}
