/* Rewrites BTF that has kinds of record newer than libbpf into BTF that it reads. */
#pragma once

#include "base/text.h"

enum salvage_result {
	SALVAGE_NOTHING_NEW, /* or it is no BTF at all */
	SALVAGE_WHOLE,       /* every type of a known kind is kept, under its ID */
	SALVAGE_START,       /* the types before the first of an unknown kind are kept */
	SALVAGE_IMPOSSIBLE,
};

struct salvage {
	enum salvage_result result;
	uint32_t kind;     /* the first unknown one */
	uint32_t id;       /* of its first record */
	struct text bytes; /* the rewritten BTF, for the caller to deinit */
};

/* `first_id` is that of the first type: 1, or what follows the base's types for a module. */
struct salvage btf_salvage(const void *data, size_t size, uint32_t first_id);
/* Appends raw BTF as it is, or the .BTF section of an ELF file; nothing if there is neither. */
void btf_read_bytes(const char *path, struct text *out);
