/* What the parts of the resolver share. */
#pragma once

#include "kernel/live_patches.h"
#include "resolve/image.h"
#include "resolve/resolver.h"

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

	/* Of the attempt under way. */
	VECTOR(struct notice) notices;
	struct image *lacks_dwarf; /* an image whose DWARF, were it there, might have helped */
};

/* What to tell the user if the attempt succeeds. A repeated text is told once. */
void resolver_note(struct resolver *resolver, const char *format, ...) PRINTF_LIKE(2, 3);
void resolver_warn(struct resolver *resolver, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds to the error how to get the image's DWARF, and has the attempt made again if we can. */
struct error *resolver_wants_dwarf(struct resolver *resolver, struct image *image,
				   struct error *error);

/* Runs `attempt`, and again after each download of debug info that it turns out to need. */
struct error *resolver_attempt(struct resolver *resolver,
			       struct error *(*attempt)(struct resolver *resolver, void *context),
			       void *context) MUST_CHECK;
