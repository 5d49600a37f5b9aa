/*
 * libdw over bytes of our choosing. To reach one unit, libdw reads the header of every unit before
 * it, which in vmlinux is thousands of pages. So each unit gets a Dwarf of its own, whose
 * .debug_info is that unit alone, and only a reference between units needs the whole file's.
 */
#pragma once

#include "dwarf/file.h"

struct handle {
	struct dwarf_file *file;
	Elf *elf; /* in memory; its sections point at ours */
	Dwarf *dwarf;
};

/* Each gives NULL after noting a failure. */
Dwarf *handle_for_unit(struct dwarf_file *file, const struct unit_header *header);
Dwarf *handle_for_file(struct dwarf_file *file);
/* `frames` stands in for .debug_frame, and lasts as long as the debug_info. */
Dwarf *handle_for_frames(struct dwarf_file *file, struct bytes frames);
void handle_deinit(struct handle *handle);

struct dwarf_file *file_of(struct debug_info *info, Dwarf_CU *cu);
