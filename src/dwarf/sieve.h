/* Finds the few places in .debug_info that could refer to some names, without reading entries. */
#pragma once

#include "arch/word_search.h"
#include "dwarf/file.h"

/* A zeroed sieve lets everything through. */
struct sieve {
	struct dwarf_file *file; /* NULL if it cannot be used */
	struct word_set words;
	struct arena arena;
	u64_vector marks;
};

void sieve_init(struct sieve *sieve, struct dwarf_file *file, const string_vector *names);
void sieve_deinit(struct sieve *sieve);
#define CLEANUP_SIEVE __attribute__((cleanup(sieve_deinit)))

/* The marks for scan_unit(), valid until the next call; NULL if every entry must be read. */
const u64_vector *sieve_marks(struct sieve *sieve, const struct unit_header *header);
