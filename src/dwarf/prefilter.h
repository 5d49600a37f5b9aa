/*
 * Finds the few offsets in .debug_info that could refer to some names, by a search for bytes and
 * without reading DIEs.
 */
#pragma once

#include "arch/word_search.h"
#include "dwarf/file.h"

/* A zeroed prefilter lets everything through. */
struct prefilter {
	struct dwarf_file *file; /* NULL if the prefilter cannot be used on this file */
	struct word_set words;
	struct arena arena;
	u64_vector candidates;
};

void prefilter_init(struct prefilter *prefilter, struct dwarf_file *file,
		    const string_vector *names);
void prefilter_deinit(struct prefilter *prefilter);
#define CLEANUP_PREFILTER __attribute__((cleanup(prefilter_deinit)))

/* The candidates for scan_unit(), valid until the next call; NULL if every DIE must be read. */
const u64_vector *prefilter_candidates(struct prefilter *prefilter,
				       const struct unit_header *header);
