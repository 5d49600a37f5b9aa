/* A file that gives addresses their names. An unusable one gets a warning, and stays empty. */
#pragma once

#include "dwarf/debug_info.h"
#include "dwarf/frame_step.h"
#include "elf/go_functions.h"

struct named_image {
	struct binary *binary;        /* or NULL */
	struct symbol_table *symbols; /* NULL if `binary` is */
	struct debug_search search;
	bool wants_dwarf; /* it has DWARF that has not been opened yet */
	struct debug_info *dwarf;
	bool is_faulty; /* its DWARF has given an error, and is asked no more */
	struct frame_rules rules;
	bool is_go;
	const struct go_table *go; /* or NULL */
};

/* Takes over `binary`, which may be NULL. The strings of `search` must outlive the image. */
void named_image_init(struct named_image *image, struct binary *binary,
		      const struct debug_search *search, bool use_dwarf);
void named_image_deinit(struct named_image *image);
/* Appends the inlined calls at an address and the function that has them, if DWARF tells. */
void named_image_frames(struct named_image *image, uint64_t address, struct arena *arena,
			source_frame_vector *frames);
/* Reports an error as the reason that names will be missing, and destroys it. True if not NULL. */
bool warn_of_missing_names(struct error *error);
