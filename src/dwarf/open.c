/* Opening and closing a debug_info. */
#include "dwarf/file.h"
#include "dwarf/frames.h"

static void open_files(struct debug_info *info)
{
	struct binary *holder = info->binary->has_dwarf ? info->binary : info->binary->debug;
	struct binary *shared = NULL;

	info->file = dwarf_file_create(info, holder, FILE_MAIN);
	note_failure(info, search_shared_dwarf(&info->search, holder, &shared));
	if (shared)
		info->shared = dwarf_file_create(info, shared, FILE_SHARED);
}

struct error *debug_info_open(struct binary *binary, const struct debug_search *search,
			      struct debug_info **out)
{
	if (!binary->has_dwarf && !binary->debug)
		return error_new("%s has no debug info", binary->path);
	struct debug_info *info = xcalloc(1, sizeof(*info));

	info->binary = binary;
	if (search)
		info->search = *search;
	open_files(info);
	struct error *error = take_failure(info);

	if (error)
		debug_info_close(info);
	else
		*out = info;
	return error;
}

void debug_info_walk_every_unit(struct debug_info *info)
{
	info->walks_every_unit = true;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	frames_deinit(info);

	vector_for_each(file, &info->files)
		dwarf_file_deinit(*file);
	error_destroy(info->failure);
	arena_deinit(&info->arena);
	free(info);
}
