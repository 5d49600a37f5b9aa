/*
 * The state that the files of this folder share.
 *
 * A fault in the input can turn up at any depth, so it is not handed up: it is noted in the
 * debug_info, the function that met it gives back nothing, and each public function ends with
 * take_failure(). Once a file has proved corrupt, every later call fails too.
 */
#pragma once

#include "base/table.h"
#include "dwarf/debug_info.h"
#include "dwarf/format.h"

struct debug_info {
	struct arena arena;
	struct binary *binary;
	struct debug_search search;
	struct dwarf_file *file;
	struct dwarf_file *shared;  /* the file that dwz made, or NULL */
	struct dwarf_file *package; /* the .dwp, or NULL */
	bool has_sought_package;
	VECTOR(struct dwarf_file *) files;

	struct table paths;     /* each source path once, so that they compare as pointers */
	struct table functions; /* by name, file and line */
	struct table matches;   /* the answers of names_find() */
	struct table displaced_variables; /* the answers of copy_displaced_variables() */
	struct table callee_reaches;      /* by address and depth of call */
	struct table kept_arguments;      /* by body, register and depth of call */
	struct table function_by_die, type_by_die, type_by_name;
	VECTOR(struct die) variable_dies; /* by the `key` of a variable */
	struct address_index *addresses;
	struct frame_index *frames;
	struct name_index *names;
	struct jump_labels *jump_labels;
	bool walks_every_unit;

	struct error *failure;
	const char *corruption;
	struct dwarf_unit *incomplete_unit; /* the first whose .dwo a search could not use */
	bool has_warned_of_split_file;
};

/* Notes a failure, and takes over the error, which may be NULL. The first failure is kept. */
void note_failure(struct debug_info *info, struct error *error);
struct error *take_failure(struct debug_info *info) MUST_CHECK;

static inline bool has_failed(const struct debug_info *info)
{
	return info->failure || info->corruption;
}

static inline void *table_get_pointer(const struct table *table, const void *key)
{
	return table_get(table, &key, sizeof(key));
}

static inline void table_set_pointer(struct debug_info *info, struct table *table, const void *key,
				     void *value)
{
	*table_slot(&info->arena, table, &key, sizeof(key)) = value;
}

static inline bool ranges_hold(const range_vector *ranges, uint64_t address)
{
	vector_for_each(range, ranges)
		if (range->start <= address && address < range->end)
			return true;
	return false;
}

/* As ranges_hold(), but the end of a range counts, and so an empty range does. */
static inline bool ranges_touch(const range_vector *ranges, uint64_t address)
{
	vector_for_each(range, ranges)
		if (range->start <= address && address <= range->end)
			return true;
	return false;
}

/* Whether the address is in a code section. Those that a linker gives to discarded code are not. */
static inline bool is_code_address(const struct debug_info *info, uint64_t address)
{
	const struct section *section = binary_section_at(info->binary, address);

	return section && section->is_code;
}
