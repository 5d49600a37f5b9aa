/* Finding the separate debug file of a binary, and the file that dwz made for it. */
#include "base/path.h"
#include "elf/binary_state.h"
#include "elf/file_search.h"
#include "elf/note.h"
#include "elf/search_code.h"

/* The path of a binary on the machine, or in the container, that it belongs to. */
static const char *installed_path(struct file_search *search, const struct binary *binary)
{
	const struct debug_search *options = search->options;
	const char *path = options->root ? path_below(options->root, binary->path) : NULL;

	if (!path && starts_with(binary->path, "/proc/"))
		path = path_read_link(&search->arena, binary->path);
	if (path)
		return path;
	const char *symfs = options->symfs ? path_resolve(&search->arena, options->symfs) : NULL;

	path = path_resolve(&search->arena, binary->path);
	if (!path)
		return binary->path;
	return symfs && path_below(symfs, path) ? path_below(symfs, path) : path;
}

/* The folder that the file is really in, unless only /proc can reach it. */
static const char *real_folder(struct arena *arena, const struct binary *binary)
{
	const char *path =
		starts_with(binary->path, "/proc/") ? NULL : path_resolve(arena, binary->path);

	return path_folder(arena, path ? path : binary->path);
}

/* A debuglink is a file's name, padded to four bytes, and the CRC-32 of that file. */
static struct error *follow_debuglink(struct file_search *search, struct binary *binary,
				      const char *installed)
{
	size_t size;
	const char *name = (const char *)binary_section_data(binary, ".gnu_debuglink", &size);

	if (!name || search->with_dwarf)
		return NULL;
	size_t checksum_at = (strnlen(name, size) + 4) & ~(size_t)3;
	const char *folders[] = {"", "/.debug"};

	if (checksum_at + sizeof(search->checksum) > size)
		return binary_corrupt(binary, "its .gnu_debuglink is cut short");
	/* A build ID is quicker to check, and still holds after dwz has rewritten the file. */
	search->has_checksum = !binary->build_id;
	memcpy(&search->checksum, name + checksum_at, sizeof(search->checksum));
	for (size_t i = 0; i < ARRAY_SIZE(folders) && !search->with_dwarf; i++) {
		TRY(file_search_try(search, arena_printf(&search->arena, "%s%s/%s",
							 real_folder(&search->arena, binary),
							 folders[i], name)));
		TRY(file_search_try_rooted(search, "%s%s/%s",
					   path_folder(&search->arena, installed), folders[i],
					   name));
	}
	return file_search_try_rooted(search, "/usr/lib/debug%s/%s",
				      path_folder(&search->arena, installed), name);
}

static struct error *try_installed_path(struct file_search *search, struct binary *binary,
					const char *installed)
{
	const char *packed = binary->is_relocatable ? strstr(basename(installed), ".ko.") : NULL;
	int length =
		(int)(packed ? (size_t)(packed - installed) + strlen(".ko") : strlen(installed));

	TRY(follow_debuglink(search, binary, installed));
	if (!binary->build_id)
		return NULL;
	TRY(file_search_try_rooted(search, "/usr/lib/debug%.*s.debug", length, installed));
	return file_search_try_rooted(search, "/usr/lib/debug%.*s", length, installed);
}

struct error *search_debug_file(const struct debug_search *options, struct binary *binary)
{
	CLEANUP_FILE_SEARCH struct file_search search;

	file_search_init(&search, options, binary->path, binary->build_id);
	search_code_when_needed(options, binary);
	if (binary->has_dwarf || (binary->debug && binary->debug->has_dwarf))
		return NULL;
	const char *installed = installed_path(&search, binary);

	file_search_exclude(&search, binary->path);
	TRY(file_search_by_build_id(&search));
	TRY(try_installed_path(&search, binary, installed));
	/* A package may know as /lib what is now /usr/lib. */
	if (path_below("/usr", installed))
		TRY(try_installed_path(&search, binary, path_below("/usr", installed)));
	if (binary->build_id && options->symfs && !search.with_dwarf)
		TRY(file_search_try(
			&search, arena_printf(&search.arena, "%s%s", options->symfs, installed)));
	TRY(file_search_download(&search));
	/*
	 * An earlier debug file with no DWARF stays open, because symbols that were handed out may
	 * point into it.
	 */
	if (binary->debug && search.with_dwarf) {
		search.with_dwarf->debug = binary->debug;
		binary->debug = NULL;
	}
	if (!binary->debug)
		binary->debug = file_search_take(&search);
	return NULL;
}

/* What a file says of a shared one. With no `name`, it has none. */
struct shared_link {
	const char *name; /* a path, absolute or from the file's own folder */
	const char *id;
	bool is_standard, is_own; /* from .debug_sup; in the shared file itself */
};

/*
 * A .gnu_debugaltlink is the name and a build ID. DWARF 5's .debug_sup is a version, whether this
 * is the shared file, the name, and an ID after its length.
 */
static struct error *read_shared_link(struct arena *arena, struct binary *file,
				      struct shared_link *link)
{
	size_t size = 0;
	const uint8_t *standard = binary_section_data(file, ".debug_sup", &size);
	const uint8_t *bytes = standard ?: binary_section_data(file, ".gnu_debugaltlink", &size);
	const size_t name_at = standard ? 3 : 0;

	*link = (struct shared_link){0};
	if (!bytes)
		return NULL;

	const char *name = (const char *)bytes + SMALLER(name_at, size);
	const size_t id_at =
		name_at + strnlen(name, size - SMALLER(name_at, size)) + (standard ? 2 : 1);

	if (id_at >= size)
		return binary_corrupt(file, standard ? "its .debug_sup is cut short"
						     : "its .gnu_debugaltlink is cut short");
	*link = (struct shared_link){name, build_id_text(arena, bytes + id_at, size - id_at),
				     standard, standard && bytes[2]};
	return NULL;
}

/* The ID in a .debug_sup need not be the shared file's build ID, but its own .debug_sup has it. */
static bool has_link_id(struct file_search *search, struct binary *file)
{
	struct shared_link own;
	CLEANUP_ERROR struct error *error = read_shared_link(&search->arena, file, &own);

	return own.is_own && equals(own.id, search->build_id);
}

struct error *search_shared_dwarf(const struct debug_search *options, struct binary *binary,
				  struct binary **out)
{
	struct binary *file = binary->has_dwarf || !binary->debug ? binary : binary->debug;
	CLEANUP_FILE_SEARCH struct file_search search;
	struct shared_link link;

	*out = NULL;
	file_search_init(&search, options, NULL, NULL);
	TRY(read_shared_link(&search.arena, file, &link));
	if (!link.name || link.is_own)
		return NULL;

	const char *name = link.name, *folder = real_folder(&search.arena, file);

	search.what = arena_printf(&search.arena, "the dwz file of %s", file->path);
	search.build_id = link.id;
	search.also_accepts = link.is_standard ? has_link_id : NULL;
	if (name[0] == '/')
		TRY(file_search_try_rooted(&search, "%s", name));
	else
		TRY(file_search_try(&search, arena_printf(&search.arena, "%s/%s", folder, name)));
	TRY(file_search_by_build_id(&search));
	TRY(file_search_try_rooted(&search, "/usr/lib/debug/.dwz/%s", basename(name)));
	if (!search.with_dwarf)
		TRY(file_search_try(&search,
				    arena_printf(&search.arena, "%s/%s", folder, basename(name))));
	/* A dwz file that shares only strings has no .debug_info, and is enough all the same. */
	if (!search.without_dwarf)
		TRY(file_search_download(&search));
	*out = file_search_take(&search);
	if (*out)
		return NULL;
	return error_hint(
		error_new("cannot find %s (build ID %s), where dwz moved part of the "
			  "debug info of %s",
			  name, search.build_id, file->path),
		"put it beside that file, or set DEBUGINFOD_URLS; --no-dwarf does without");
}
