/* What the parts of the resolver share: its memory, its images and its notices for the user. */
#pragma once

#include "kernel/kernel.h"
#include "kernel/live_patches.h"
#include "resolve/options.h"

struct image;

struct notice {
	const char *text;
	bool is_warning;
};

struct resolver {
	struct arena arena;
	struct kernel *kernel;
	struct resolver_options options;
	VECTOR(struct image *) images; /* by their `id` */
	replaced_vector replaced;      /* by live patches; read on first use */
	bool has_read_patches;

	/* The fields below belong to the attempt under way. */
	VECTOR(struct notice) notices;
	struct image *lacks_dwarf; /* an image whose DWARF, were it there, might have helped */
};

/* What to tell the user if the attempt succeeds. A repeated text is told once. */
void resolver_note(struct resolver *resolver, const char *format, ...) PRINTF_LIKE(2, 3);
void resolver_warn(struct resolver *resolver, const char *format, ...) PRINTF_LIKE(2, 3);
