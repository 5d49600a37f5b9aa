/*
 * A USDT note holds three addresses (the probe, .stapsdt.base, the semaphore) and three strings
 * (provider, name, arguments). A tool that moves a linked file's sections leaves the notes alone,
 * so the distance that .stapsdt.base has moved corrects the other two addresses.
 */
#include "elf/sdt.h"

#include "elf/binary_state.h"
#include "elf/note.h"

#define OWNER "stapsdt"

enum {
	NOTE_TYPE = 3
};

/* An operand may hold spaces inside its brackets. */
static void split_arguments(struct arena *arena, const char *text, string_vector *arguments)
{
	while (*(text += strspn(text, " "))) {
		size_t length = 0;

		for (int depth = 0; text[length] && (depth > 0 || text[length] != ' '); length++)
			depth += !!strchr("([", text[length]) - !!strchr(")]", text[length]);
		vector_push(arena, arguments, (const char *)arena_strndup(arena, text, length));
		text += length;
	}
}

static bool read_note(struct arena *arena, const struct binary *binary, const char *bytes,
		      size_t size, struct sdt_note *note)
{
	struct {
		uint64_t probe, base, semaphore;
	} addresses;
	const char *strings[3];
	size_t at = sizeof(addresses);
	uint64_t moved = 0;

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		if (at >= size || !memchr(bytes + at, 0, size - at))
			return false;
		strings[i] = arena_strdup(arena, bytes + at);
		at += strlen(strings[i]) + 1;
	}
	memcpy(&addresses, bytes, sizeof(addresses));
	vector_for_each(section, &binary->sections)
		if (addresses.base && equals(section->name, ".stapsdt.base"))
			moved = section->address - addresses.base;
	*note = (struct sdt_note){
		.provider = strings[0],
		.name = strings[1],
		.address = addresses.probe ? addresses.probe + moved : 0,
		.semaphore = addresses.semaphore ? addresses.semaphore + moved : 0,
	};
	split_arguments(arena, strings[2], &note->arguments);
	return true;
}

struct error *sdt_read_notes(struct arena *arena, struct binary *binary, sdt_note_vector *notes)
{
	struct note_walk walk = {0};
	const uint8_t *contents;
	struct sdt_note note;
	size_t size;

	walk.notes = binary_section_data(binary, ".note.stapsdt", &walk.size);
	while ((contents = note_next(&walk, OWNER, NOTE_TYPE, &size))) {
		if (!read_note(arena, binary, (const char *)contents, size, &note))
			return binary_corrupt(binary, "a USDT note is cut short");
		const struct section *section = binary_section_at(binary, note.address);

		/* A linker keeps the note of a function that it discards. */
		if (section && section->is_code)
			vector_push(arena, notes, note);
	}
	return walk.is_cut ? binary_corrupt(binary, "a USDT note runs past its section") : NULL;
}

/* The loader protects only whole pages. */
static bool becomes_read_only(const struct binary *binary, uint64_t address, uint64_t page_size)
{
	for (size_t i = 0; i < binary->state->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->state->segments[i];

		if (segment->p_type == PT_GNU_RELRO && segment->p_vaddr <= address &&
		    address / page_size < (segment->p_vaddr + segment->p_memsz) / page_size)
			return true;
	}
	return false;
}

enum sdt_shadow sdt_semaphore_shadow(const struct binary *binary, const struct sdt_note *note)
{
	const uint64_t page_size = (uint64_t)getpagesize();
	uint64_t offset;

	if (!note->semaphore || !binary_file_offset(binary, note->semaphore, &offset))
		return SHADOW_NEVER;
	for (size_t i = 0; i < binary->state->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->state->segments[i];
		uint64_t end = segment->p_offset + segment->p_filesz;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && segment->p_filesz &&
		    end <= offset && (end - 1) / page_size == offset / page_size)
			return becomes_read_only(binary, segment->p_vaddr + segment->p_filesz - 1,
						 page_size)
				       ? SHADOW_AT_START
				       : SHADOW_ALWAYS;
	}
	return SHADOW_NEVER;
}
