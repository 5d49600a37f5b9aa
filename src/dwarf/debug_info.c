/* Opening and closing, and how failures reach the caller. */
#include "dwarf/file.h"
#include "dwarf/frames.h"
#include "dwarf/handle.h"

void note_failure(struct debug_info *info, struct error *error)
{
	if (info->failure)
		error_destroy(error);
	else
		info->failure = error;
}

void note_corruption(struct debug_info *info, const struct dwarf_file *file, const char *format,
		     ...)
{
	CLEANUP_TEXT struct text problem = {0};
	va_list arguments;

	if (info->corruption)
		return;
	va_start(arguments, format);
	text_vprintf(&problem, format, arguments);
	va_end(arguments);
	info->corruption = arena_printf(&info->arena, "%s has corrupt debug info: %s",
					file->binary->path, text_string(&problem));
}

struct error *take_failure(struct debug_info *info)
{
	struct error *error = info->failure;

	info->failure = NULL;
	if (!info->corruption)
		return error;
	error_destroy(error);
	return error_hint(error_new("%s", info->corruption),
			  "install or copy the file again, or do without it: --no-dwarf");
}

static void open_files(struct debug_info *info)
{
	struct binary *holder = info->binary->has_dwarf ? info->binary : info->binary->debug;
	struct binary *shared = NULL;
	size_t size;

	info->file = dwarf_file_create(info, holder, FILE_MAIN);
	if (binary_section_data(holder, ".gnu_debugaltlink", &size))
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
	vector_for_each(handle, &info->handles)
		handle_deinit(*handle);
	vector_for_each(file, &info->files)
		dwarf_file_deinit(*file);
	error_destroy(info->failure);
	arena_deinit(&info->arena);
	free(info);
}
