#include "elf/file_search.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/log.h"
#include "elf/binary_state.h"
#include "elf/download.h"

void file_search_init(struct file_search *search, const struct debug_search *options,
		      const char *what, const char *build_id)
{
	*search = (struct file_search){.options = options, .what = what, .build_id = build_id};
	vector_push(&search->arena, &search->roots, options->symfs ? options->symfs : "");
	if (options->root)
		vector_push(&search->arena, &search->roots, options->root);
}

void file_search_deinit(struct file_search *search)
{
	binary_close(search->with_dwarf);
	binary_close(search->without_dwarf);
	arena_deinit(&search->arena);
}

bool file_search_is_new_file(struct file_search *search, const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	const uint64_t key[] = {status.st_dev, status.st_ino};
	void **seen = table_slot(&search->arena, &search->seen, key, sizeof(key));

	if (*seen)
		return false;
	*seen = search;
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0)
		return true;
	log_warning("passing over %s, which cannot be read: %s", path, strerror(errno));
	return false;
}

static bool is_wanted(struct file_search *search, struct binary *file)
{
	if (search->also_accepts && search->also_accepts(search, file))
		return true;
	if (search->has_checksum) {
		if (crc32_z(0, file->state->image, file->state->size) == search->checksum)
			return true;
		log_warning("passing over %s: its checksum is not the one in the debuglink of %s",
			    file->path, search->what);
		return false;
	}
	if (!search->build_id || (file->build_id && equals(file->build_id, search->build_id)))
		return true;
	log_warning("passing over %s: its build ID is %s, and that of %s is %s", file->path,
		    file->build_id ? file->build_id : "missing", search->what, search->build_id);
	return false;
}

void file_search_exclude(struct file_search *search, const char *path)
{
	file_search_is_new_file(search, path);
}

struct error *file_search_try(struct file_search *search, const char *path)
{
	struct binary *file;

	if (!file_search_is_new_file(search, path))
		return NULL;
	TRY(error_hint(binary_open(path, &file),
		       "it was found while looking for the debug info of "
		       "%s; --no-dwarf does without",
		       search->what));
	struct binary **place = file->has_dwarf ? &search->with_dwarf : &search->without_dwarf;

	if (*place || !is_wanted(search, file)) {
		binary_close(file);
		return NULL;
	}
	log_verbose("found %s for %s, %s DWARF", path, search->what,
		    file->has_dwarf ? "with" : "without");
	*place = file;
	if (!search->build_id)
		search->build_id = file->build_id;
	return NULL;
}

struct error *file_search_try_rooted(struct file_search *search, const char *format, ...)
{
	CLEANUP_TEXT struct text path = {0};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&path, format, arguments);
	va_end(arguments);
	vector_for_each(root, &search->roots)
		if (!search->with_dwarf)
			TRY(file_search_try(search, arena_printf(&search->arena, "%s%s", *root,
								 text_string(&path))));
	return NULL;
}

struct error *file_search_by_build_id(struct file_search *search)
{
	const char *id = search->build_id, *listed = secure_getenv("NIX_DEBUG_INFO_DIRS");

	if (!id || strlen(id) <= 2)
		return NULL;
	const char *file = arena_printf(&search->arena, ".build-id/%.2s/%s.debug", id, id + 2);

	TRY(file_search_try_rooted(search, "/usr/lib/debug/%s", file));
	/* NixOS lists this folder in the variable too, but sudo drops that. */
	TRY(file_search_try_rooted(search, "/run/current-system/sw/lib/debug/%s", file));
	for (char *rest = arena_printf(&search->arena, "%s", listed ? listed : ""); rest;) {
		const char *folder = strsep(&rest, ":");

		if (*folder == '/')
			TRY(file_search_try_rooted(search, "%s/%s", folder, file));
	}
	if (search->with_dwarf || !search->options->symfs)
		return NULL;
	return file_search_try(search,
			       arena_printf(&search->arena, "%s/%s", search->options->symfs, file));
}

struct error *file_search_download(struct file_search *search)
{
	if (search->with_dwarf || !search->build_id || !search->options->may_download ||
	    !download_is_configured())
		return NULL;
	const char *path = download_debug_file(&search->arena, search->build_id, search->what);

	return path ? file_search_try(search, path) : NULL;
}

struct binary *file_search_take(struct file_search *search)
{
	struct binary **place = search->with_dwarf ? &search->with_dwarf : &search->without_dwarf,
		      *file = *place;

	*place = NULL;
	return file;
}

bool search_can_download(void)
{
	return download_is_configured();
}
