#include "elf/hunt.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/log.h"
#include "elf/binary_state.h"
#include "elf/download.h"

void hunt_init(struct hunt *hunt, const struct debug_search *search, const char *what,
	       const char *build_id)
{
	*hunt = (struct hunt){.search = search, .what = what, .build_id = build_id};
	vector_push(&hunt->arena, &hunt->roots, search->symfs ? search->symfs : "");
	if (search->root)
		vector_push(&hunt->arena, &hunt->roots, search->root);
}

void hunt_deinit(struct hunt *hunt)
{
	binary_close(hunt->full);
	binary_close(hunt->plain);
	arena_deinit(&hunt->arena);
}

bool hunt_is_new_file(struct hunt *hunt, const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	const uint64_t key[] = {status.st_dev, status.st_ino};
	void **seen = table_slot(&hunt->arena, &hunt->seen, key, sizeof(key));

	if (*seen)
		return false;
	*seen = hunt;
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0)
		return true;
	log_warning("passing over %s, which cannot be read: %s", path, strerror(errno));
	return false;
}

static bool is_wanted(const struct hunt *hunt, const struct binary *file)
{
	if (hunt->has_checksum) {
		if (crc32_z(0, file->state->image, file->state->size) == hunt->checksum)
			return true;
		log_warning("passing over %s: its checksum is not the one in the debuglink of %s",
			    file->path, hunt->what);
		return false;
	}
	if (!hunt->build_id || (file->build_id && equals(file->build_id, hunt->build_id)))
		return true;
	log_warning("passing over %s: its build ID is %s, and that of %s is %s", file->path,
		    file->build_id ? file->build_id : "missing", hunt->what, hunt->build_id);
	return false;
}

void hunt_exclude(struct hunt *hunt, const char *path)
{
	hunt_is_new_file(hunt, path);
}

struct error *hunt_file(struct hunt *hunt, const char *path)
{
	struct binary *file;

	if (!hunt_is_new_file(hunt, path))
		return NULL;
	TRY(error_hint(binary_open(path, &file),
		       "it was found while looking for the debug info of "
		       "%s; --no-dwarf does without",
		       hunt->what));
	struct binary **place = file->has_dwarf ? &hunt->full : &hunt->plain;

	if (*place || !is_wanted(hunt, file)) {
		binary_close(file);
		return NULL;
	}
	log_verbose("found %s for %s, %s DWARF", path, hunt->what,
		    file->has_dwarf ? "with" : "without");
	*place = file;
	if (!hunt->build_id)
		hunt->build_id = file->build_id;
	return NULL;
}

struct error *hunt_rooted(struct hunt *hunt, const char *format, ...)
{
	CLEANUP_TEXT struct text path = {0};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&path, format, arguments);
	va_end(arguments);
	vector_for_each(root, &hunt->roots)
		if (!hunt->full)
			TRY(hunt_file(hunt, arena_printf(&hunt->arena, "%s%s", *root,
							 text_string(&path))));
	return NULL;
}

struct error *hunt_by_build_id(struct hunt *hunt)
{
	const char *id = hunt->build_id;

	if (!id || strlen(id) <= 2)
		return NULL;
	TRY(hunt_rooted(hunt, "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2));
	if (hunt->full || !hunt->search->symfs)
		return NULL;
	return hunt_file(hunt, arena_printf(&hunt->arena, "%s/.build-id/%.2s/%s.debug",
					    hunt->search->symfs, id, id + 2));
}

struct error *hunt_download(struct hunt *hunt)
{
	if (hunt->full || !hunt->build_id || !hunt->search->may_download ||
	    !download_is_configured())
		return NULL;
	const char *path = download_debug_file(&hunt->arena, hunt->build_id, hunt->what);

	return path ? hunt_file(hunt, path) : NULL;
}

struct binary *hunt_take(struct hunt *hunt)
{
	struct binary **place = hunt->full ? &hunt->full : &hunt->plain, *file = *place;

	*place = NULL;
	return file;
}
