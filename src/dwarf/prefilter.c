/*
 * gcc writes a name as the four-byte offset of its text in .debug_str, or a short one in place. So
 * a unit without those four bytes anywhere does not have the name, and a search for bytes runs at
 * the speed of memory. The linker lets a string share the tail of a longer one, so a name can have
 * several offsets. The prefilter is switched off wherever a name could be written in another way.
 */
#include "dwarf/prefilter.h"

/* Whether a DIE may take its name from another unit. It errs towards yes. */
static bool may_link_units(struct bytes abbreviations)
{
	const uint8_t *end = abbreviations.data + abbreviations.size;

	/* The form's byte is the rare one, and memchr() is far faster than memmem(). */
	for (const uint8_t *form = abbreviations.data + 1;
	     (form = memchr(form, DW_FORM_ref_addr, (size_t)(end - form))); form++)
		if (form[-1] == DW_AT_abstract_origin || form[-1] == DW_AT_specification)
			return true;
	return false;
}

static bool add_offsets(struct word_set *words, struct bytes strings, const char *name)
{
	size_t length = strlen(name);

	for (size_t from = 0; from < strings.size;) {
		const uint8_t *found =
			memmem(strings.data + from, strings.size - from, name, length);

		if (!found)
			break;
		from = (size_t)(found - strings.data);
		if ((found[length] == '\0' || found[length] == '<') &&
		    !word_set_add(words, (uint32_t)from))
			return false;
		from++;
	}
	return true;
}

static bool add_name(struct prefilter *prefilter, struct dwarf_file *file, const char *name)
{
	uint32_t in_place;

	if (strlen(name) + 1 < sizeof(in_place))
		return false;
	memcpy(&in_place, name, sizeof(in_place));
	return word_set_add(&prefilter->words, in_place) &&
	       add_offsets(&prefilter->words, file_section(file, SECTION_STR), name) &&
	       add_offsets(&prefilter->words, file_section(file, SECTION_LINE_STR), name);
}

void prefilter_init(struct prefilter *prefilter, struct dwarf_file *file,
		    const string_vector *names)
{
	struct bytes abbreviations = file_section(file, SECTION_ABBREV);

	if (file->info->shared || !abbreviations.size ||
	    file_section(file, SECTION_STR_OFFSETS).size || may_link_units(abbreviations))
		return;
	vector_for_each(name, names)
		if (!add_name(prefilter, file, *name))
			return;
	prefilter->file = file;
}

void prefilter_deinit(struct prefilter *prefilter)
{
	arena_deinit(&prefilter->arena);
}

const u64_vector *prefilter_candidates(struct prefilter *prefilter,
				       const struct unit_header *header)
{
	if (!prefilter->file)
		return NULL;
	const uint8_t *section = file_section(prefilter->file, SECTION_INFO).data;

	prefilter->candidates.count = 0;
	for (uint64_t at = header->first_die;; at++) {
		at += word_set_search(&prefilter->words, section + at, header->end - at);
		if (at == header->end)
			return &prefilter->candidates;
		vector_push(&prefilter->arena, &prefilter->candidates, at);
	}
}
