/* The debug sections of one ELF file: inflated and relocated, each on first use. */
#pragma once

#include "dwarf/reader.h"

enum section_id {
	SECTION_INFO,
	SECTION_TYPES,
	SECTION_ABBREV,
	SECTION_STR,
	SECTION_LINE_STR,
	SECTION_STR_OFFSETS,
	SECTION_ADDR,
	SECTION_ARANGES,
	SECTION_LINE,
	SECTION_RANGES,
	SECTION_RNGLISTS,
	SECTION_LOC,
	SECTION_LOCLISTS,
	SECTION_FRAME,
	SECTION_CU_INDEX,
	SECTION_TU_INDEX,
	SECTION_COUNT,
};

enum file_role {
	FILE_MAIN,
	FILE_SHARED, /* made by dwz */
	FILE_SPLIT,  /* a .dwo, a .dwp, or one unit's part of that */
};

struct dwarf_file {
	struct debug_info *info;
	struct binary *binary; /* owned, unless this is the main file */
	enum file_role role;
	struct dwarf_file *package; /* of which this is a part, and which owns all; or NULL */
	struct table parts;         /* of a package: those that were asked for */
	struct {
		struct bytes bytes;
		uint8_t *copy; /* owned; NULL if the bytes are those of the ELF file */
		bool is_loaded;
	} sections[SECTION_COUNT];

	struct table unit_by_offset;
	struct table abbreviation_tables; /* by offset and encoding, since units may share one */
	/* These two are filled only when a reference leads from one unit to another. */
	VECTOR(struct dwarf_unit *) units; /* the first units of .debug_info, in order */
	struct table unit_by_signature;
	bool has_signatures; /* all of them are in that table */
};

struct dwarf_file *dwarf_file_create(struct debug_info *info, struct binary *binary,
				     enum file_role role);
void dwarf_file_deinit(struct dwarf_file *file);
/* Notes in the file's debug_info that the file is corrupt, and how. The first note is kept. */
void note_corruption(const struct dwarf_file *file, const char *format, ...) PRINTF_LIKE(2, 3);

/* The ELF name of a section, such as ".debug_info". */
const char *section_name(enum section_id id);
/* A section's contents; empty if the file has no such section. */
struct bytes file_section(struct dwarf_file *file, enum section_id id);
/* Lets go of the pages that hold a part of a section. They come back if it is read again. */
void file_release(struct dwarf_file *file, enum section_id id, uint64_t start, uint64_t end);
struct string_sections file_strings(struct dwarf_file *file);
/* The next section of this name after `previous`, which may be NULL. */
Elf_Scn *find_section(Elf *elf, const char *name, Elf_Scn *previous);
