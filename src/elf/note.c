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

const char *note_build_id(struct arena *arena, const uint8_t *notes, size_t size)
{
	Elf64_Nhdr note;

	for (size_t at = 0; at + sizeof(note) <= size;) {
		memcpy(&note, notes + at, sizeof(note));
		size_t owner = at + sizeof(note), contents = owner + padded(note.n_namesz);

		if (contents + note.n_descsz > size)
			return NULL;
		/* Other owners use the same type number: Xen does, in the kernel's own notes. */
		if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(notes + owner, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return build_id_text(arena, notes + contents, note.n_descsz);
		at = contents + padded(note.n_descsz);
	}
	return NULL;
}
