#include "elf/note.h"

#include <elf.h>

const char *build_id_text(struct arena *arena, const uint8_t *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	char *text = arena_alloc(arena, 2 * size + 1, 1);

	for (size_t i = 0; i < size; i++) {
		text[2 * i] = digits[bytes[i] >> 4];
		text[2 * i + 1] = digits[bytes[i] & 15];
	}
	return text;
}

static size_t padded(size_t size)
{
	return (size + 3) & ~(size_t)3;
}

const uint8_t *note_next(struct note_walk *walk, const char *owner, uint32_t type, size_t *size)
{
	Elf64_Nhdr note;

	while (walk->at + sizeof(note) <= walk->size) {
		memcpy(&note, walk->notes + walk->at, sizeof(note));
		size_t name = walk->at + sizeof(note), contents = name + padded(note.n_namesz);

		walk->is_cut = contents + note.n_descsz > walk->size;
		if (walk->is_cut)
			break;
		walk->at = contents + padded(note.n_descsz);
		*size = note.n_descsz;
		/* Owners share type numbers: Xen uses the build ID's, in the kernel's own notes. */
		if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
		    memcmp(walk->notes + name, owner, note.n_namesz) == 0)
			return walk->notes + contents;
	}
	return NULL;
}

const char *note_build_id(struct arena *arena, const uint8_t *notes, size_t size)
{
	struct note_walk walk = {.notes = notes, .size = size};
	const uint8_t *id;
	size_t length;

	while ((id = note_next(&walk, ELF_NOTE_GNU, NT_GNU_BUILD_ID, &length)))
		if (length)
			return build_id_text(arena, id, length);
	return NULL;
}
