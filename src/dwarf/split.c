#include "dwarf/split.h"

#include <sys/stat.h>

#include "dwarf/reference.h"

static uint64_t split_id(struct dwarf_unit *unit)
{
	if (unit->header.encoding.version >= 5)
		return unit->header.split_id;
	return die_number(&unit->root, DW_AT_GNU_dwo_id, 0);
}

/*
 * Lists the paths where a .dwo may be: where it was built, under each root; then beside the binary,
 * with fewer and fewer of the folders in its name, for a tree that was moved or flattened.
 */
static void list_places(const struct dwarf_unit *skeleton, const char *name, struct arena *arena,
			string_vector *places)
{
	const struct debug_info *info = skeleton->file->info;
	const char *roots[] = {info->search.symfs, info->search.root, ""};
	const char *neighbours[] = {skeleton->file->binary->path, info->binary->path};
	const char *built = name[0] == '/' || !skeleton->directory
				    ? name
				    : arena_printf(arena, "%s/%s", skeleton->directory, name);

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (roots[i])
			vector_push(arena, places,
				    arena_printf(arena, "%s%s%s", roots[i],
						 roots[i][0] && built[0] != '/' ? "/" : "", built));
	for (const char *tail = name; tail; tail = strchr(tail, '/')) {
		tail += strspn(tail, "/");
		for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++) {
			const char *slash = strrchr(neighbours[i], '/');
			int length = slash ? (int)(slash + 1 - neighbours[i]) : 0;

			vector_push(arena, places,
				    arena_printf(arena, "%.*s%s", length, neighbours[i], tail));
		}
	}
}

static struct dwarf_unit *find_in_file(struct dwarf_unit *skeleton, const char *path)
{
	struct debug_info *info = skeleton->file->info;
	struct binary *binary = NULL;

	note_failure(info, binary_open(path, &binary));
	if (!binary)
		return NULL;
	struct dwarf_file *file = dwarf_file_create(info, binary, FILE_SPLIT);

	for_each_unit(unit, file) {
		if (unit->header.type == DW_UT_split_type || !unit_open(unit) ||
		    split_id(unit) != split_id(skeleton))
			continue;
		unit->skeleton = skeleton;
		unit->split = unit;
		unit->directory = skeleton->directory;
		unit->base_address = skeleton->base_address;
		if (unit->header.encoding.version < 5)
			unit->range_base = skeleton->range_base;
		return unit;
	}
	return NULL;
}

/* The split unit of an open skeleton; any other unit itself. NULL after noting a failure. */
static struct dwarf_unit *split_unit_find(struct dwarf_unit *unit)
{
	struct debug_info *info = unit->file->info;
	const char *name = die_string(&unit->root, DW_AT_dwo_name);
	CLEANUP_ARENA struct arena scratch = {0};
	const char *stale = NULL;
	string_vector places = {0};

	if (!name)
		name = die_string(&unit->root, DW_AT_GNU_dwo_name);
	if (!name || unit->file->role != FILE_MAIN)
		return unit;
	list_places(unit, name, &scratch, &places);
	vector_for_each(place, &places) {
		struct stat status;

		if (stat(*place, &status) || !S_ISREG(status.st_mode))
			continue;
		struct dwarf_unit *split = find_in_file(unit, *place);

		if (split || has_failed(info))
			return split;
		stale = *place;
	}
	const char *owner = unit->file->binary->path;
	struct error *error =
		stale ? error_new("%s is not from the same build as %s", stale, owner)
		      : error_new("%s keeps part of its debug info in %s, which is missing", owner,
				  name);

	note_failure(info,
		     error_hint(error, "put the .dwo file from that build at %s, or beside %s",
				places.items[0], owner));
	return NULL;
}

struct dwarf_unit *unit_with_dies(struct dwarf_unit *unit)
{
	if (!unit_open(unit))
		return NULL;
	if (!unit->split)
		unit->split = split_unit_find(unit);
	return unit->split;
}
