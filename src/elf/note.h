/* ELF notes, as files and /sys/kernel/notes hold them. */
#pragma once

#include "base/memory.h"

/* The GNU build ID among the notes, in hex; or NULL. */
const char *note_build_id(struct arena *arena, const uint8_t *notes, size_t size);
/* The bytes of a build ID in hex. */
const char *build_id_text(struct arena *arena, const uint8_t *bytes, size_t size);
