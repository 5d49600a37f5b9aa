/*
 * A walk over the raw bytes of a unit that reports the names in it. It needs no open unit and no
 * file, trusts nothing in its input, and reads only the DIEs of one kind.
 */
#pragma once

#include "dwarf/abbreviations.h"

enum scan_kind {
	SCAN_FUNCTIONS,
	SCAN_VARIABLES, /* outside functions */
	SCAN_TYPES,     /* structs, classes, unions, enums and typedefs */
	SCAN_ENUMERATORS,
};

struct scanned_die {
	uint64_t offset; /* in .debug_info */
	uint32_t tag;
	uint32_t depth; /* 1 for a child of the unit's root */
	/*
	 * The DIE's own names, or those of its abstract origin or specification; NULL if there is
	 * none.
	 */
	const char *name, *linkage_name;
	uint64_t size, line; /* of a type */
	uint64_t value;      /* of an enumerator */
	bool is_negative;
	bool is_declaration;
	bool is_c_like;          /* its unit is in C or assembly */
	bool is_named_elsewhere; /* its abstract origin or specification is in another unit */
};

/*
 * The caller fills in the members up to `context`, and zeroes the rest. One scanner serves many
 * units.
 */
struct scanner {
	struct bytes info, abbreviations;
	struct string_sections strings;
	enum scan_kind kind;
	/* Called for each DIE of the kind. It gives false to end the walk of this unit. */
	bool (*visit)(const struct scanned_die *die, void *context);
	void *context;

	struct arena arena;
	struct abbreviation_table table;
};

void scanner_deinit(struct scanner *scanner);
#define CLEANUP_SCANNER __attribute__((cleanup(scanner_deinit)))

/*
 * Visits the unit's DIEs of the scanner's kind; an inlined call only if it is named elsewhere.
 * If `candidates` is not NULL, it visits at least the DIEs that hold one of those ascending
 * offsets, and the definitions of such DIEs. Gives NULL, or what is wrong with the unit.
 */
const char *scan_unit(struct scanner *scanner, const struct unit_header *header,
		      const u64_vector *candidates);
