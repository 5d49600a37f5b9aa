/* ELF notes, as files and /sys/kernel/notes hold them. */
#pragma once

#include "base/memory.h"

/* A walk over notes. Set the first two fields and zero the rest. */
struct note_walk {
	const uint8_t *notes;
	size_t size, at;
	bool is_cut; /* it ended at a note that runs past `size` */
};

/* The contents of the next note of that owner and type, or NULL. */
const uint8_t *note_next(struct note_walk *walk, const char *owner, uint32_t type, size_t *size);
/* The GNU build ID among the notes, in hex; or NULL. */
const char *note_build_id(struct arena *arena, const uint8_t *notes, size_t size);
/* The bytes of a build ID in hex. */
const char *build_id_text(struct arena *arena, const uint8_t *bytes, size_t size);
