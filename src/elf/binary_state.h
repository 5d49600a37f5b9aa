/*
 * The part of a binary that only this folder sees. binary_open() has checked every section's
 * bounds.
 */
#pragma once

#include <elf.h>

#include "base/error.h"
#include "elf/symbols.h"

struct binary;

struct binary_state {
	int fd;               /* only while the file is being opened */
	struct text unpacked; /* the contents of a compressed file */
	const uint8_t *image;
	size_t size;
	const Elf64_Shdr *headers;
	size_t header_count;
	const Elf64_Phdr *segments;
	size_t segment_count;
	const char *section_names;
	const uint8_t **relocated; /* by index: the sections of a kernel that were read with their
				      pointers filled in */
	uint64_t *addresses;       /* of each loaded section, by index */
	/*
	 * The symbols without and with the debug file, which may be found after the first table was
	 * handed out.
	 */
	struct symbol_table symbols[2];
	thread_symbol_vector *thread_symbols[2]; /* NULL until they are read */
	bool knows_merging, may_be_merged;       /* see linking_may_have_merged_units() */
	VECTOR(struct shared_variable) shared_variables;
	bool has_shared_variables; /* they are read on first use */
	struct binary *embedded;   /* MiniDebugInfo; owned, or NULL */

	/* For a kernel's or a module's file that holds only debug info: see search_code.h. */
	bool needs_code;
	struct binary *(*find_code)(struct binary *binary); /* NULL once it has been called */
	const struct debug_search *code_search;
	struct binary *code;       /* owned; or NULL */
	string_vector passed_over; /* why other files would not do */
};

/* As binary_open(), but a boot image gives the kernel that is packed in it. */
struct error *binary_open_code(const char *path, struct binary **out) MUST_CHECK;
/* Sets `embedded`, if the file has a .gnu_debugdata. */
struct error *binary_open_embedded(struct binary *binary) MUST_CHECK;
/* The file that has the contents of the loaded sections which this one lacks, or NULL. */
struct binary *binary_code_file(struct binary *binary);
struct error *binary_corrupt(const struct binary *binary, const char *what) MUST_CHECK;
/* False for a position-independent program, and for a file with no sections. */
bool binary_is_library(const struct binary *binary);
/* The first section of a type, or NULL. */
const Elf64_Shdr *binary_header_of_type(const struct binary *binary, uint32_t type);
/* A section as an array of `*count` entries; NULL if it is not laid out as one. */
const void *binary_entries(const struct binary *binary, const Elf64_Shdr *header, size_t entry_size,
			   size_t *count);
/* The section at `index` if it is a terminated string table, else NULL. */
const char *binary_strings(const struct binary *binary, size_t index, size_t *size);
