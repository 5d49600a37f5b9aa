#include "dwarf/split.h"

#include <sys/stat.h>

#include "base/path.h"
#include "dwarf/package.h"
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

/* NULL if there is no file there, or after noting a failure. */
static struct dwarf_file *open_split_file(struct debug_info *info, const char *path)
{
	struct binary *binary = NULL;
	struct stat status;

	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		note_failure(info, binary_open(path, &binary));
	return binary ? dwarf_file_create(info, binary, FILE_SPLIT) : NULL;
}

/* A package has the name of the binary or of its debug file, and ".dwp". */
static struct dwarf_file *find_package(struct debug_info *info)
{
	const char *const paths[] = {info->binary->path, info->file->binary->path};
	CLEANUP_ARENA struct arena scratch = {0};

	for (size_t i = 0; !info->has_sought_package && !info->package && i < 2 * ARRAY_SIZE(paths);
	     i++) {
		const char *path = i % 2 ? path_resolve(&scratch, paths[i / 2]) : paths[i / 2];

		if (path)
			info->package =
				open_split_file(info, arena_printf(&scratch, "%s.dwp", path));
	}
	info->has_sought_package = true;
	return info->package;
}

static struct dwarf_unit *find_in_file(struct dwarf_unit *skeleton, struct dwarf_file *file)
{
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

	struct dwarf_file *file =
		find_package(info) ? package_part(info->package, false, split_id(unit)) : NULL;

	if (file)
		return find_in_file(unit, file);
	if (info->package)
		stale = info->package->binary->path;
	list_places(unit, name, &scratch, &places);
	vector_for_each(place, &places) {
		file = open_split_file(info, *place);

		struct dwarf_unit *split = file ? find_in_file(unit, file) : NULL;

		if (split || has_failed(info))
			return split;
		stale = file ? *place : stale;
	}
	const char *owner = unit->file->binary->path;
	struct error *error =
		stale ? error_new("%s is not from the same build as %s", stale, owner)
		      : error_new("%s keeps part of its debug info in %s, which is missing", owner,
				  name);

	note_failure(info, error_hint(error,
				      "put the .dwo file from that build at %s, or beside %s; or "
				      "its package at %s.dwp",
				      places.items[0], owner, owner));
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
