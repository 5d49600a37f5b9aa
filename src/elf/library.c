#include "elf/library.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>

#include "arch/architecture.h"
#include "base/file.h"
#include "base/path.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"

enum {
	MAX_CACHE_SIZE = 64 * 1024 * 1024
};

/* /etc/ld.so.cache. Its strings are at offsets from the header, which may follow an older one. */
struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	uint32_t count, unused[6];
};

struct cache_entry {
	uint32_t flags, name, path, unused[3];
};

/* Each %s is the architecture's triplet. */
#define USUAL_FOLDERS                                                                              \
	"/usr/local/lib:/usr/local/lib64:/lib/%s:/usr/lib/%s:/lib64:/usr/lib64:/lib:/usr/lib"

struct library_search {
	struct arena *arena;
	const char *root, *name;
	string_vector *found;
};

static bool has_stem(const char *file, const char *stem)
{
	if (!starts_with(file, stem))
		return false;
	const char *rest = file + strlen(stem);

	if (strstr(stem, ".so"))
		return !*rest || (rest[0] == '.' && isdigit((unsigned char)rest[1]));
	/* A version may come first, as in libc-2.31.so and libglib-2.0.so.0. */
	if (rest[0] == '-' && isdigit((unsigned char)rest[1]) && strstr(rest, ".so"))
		rest = strstr(rest, ".so");
	return starts_with(rest, ".so") && has_stem(rest, ".so");
}

bool library_has_name(const char *file, const char *name)
{
	return *name &&
	       (has_stem(file, name) || (starts_with(file, "lib") && has_stem(file + 3, name)));
}

/*
 * Whether the file is ELF for this machine. Library folders also hold linker scripts, and libraries
 * for other machines.
 */
static bool is_native_library(const char *path)
{
	CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	Elf64_Ehdr header;

	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == arch->elf.machine;
}

static void offer(const struct library_search *search, const char *path)
{
	struct arena *arena = search->arena;

	path = path_resolve_in(arena, search->root, path);
	if (path && !string_vector_contains(search->found, path) &&
	    is_native_library(arena_printf(arena, "%s%s", search->root, path)))
		vector_push(arena, search->found, path);
}

static void search_cache(const struct library_search *search)
{
	CLEANUP_TEXT struct text file = {0};
	CLEANUP_ERROR struct error *error =
		file_read(arena_printf(search->arena, "%s/etc/ld.so.cache", search->root),
			  MAX_CACHE_SIZE, &file);
	const char *bytes = text_string(&file);
	const char *start =
		error ? NULL : memmem(bytes, file.length, CACHE_MAGIC, strlen(CACHE_MAGIC));
	size_t size = start ? file.length - (size_t)(start - bytes) : 0;
	struct cache_header header;
	struct cache_entry entry;

	if (size < sizeof(header))
		return;
	memcpy(&header, start, sizeof(header));
	for (size_t i = 0; i < SMALLER(header.count, (size - sizeof(header)) / sizeof(entry));
	     i++) {
		memcpy(&entry, start + sizeof(header) + i * sizeof(entry), sizeof(entry));
		if (entry.name < size && entry.path < size &&
		    library_has_name(start + entry.name, search->name))
			offer(search, start + entry.path);
	}
}

void folder_list_split(struct arena *arena, const char *list, string_vector *folders)
{
	for (char *rest = list && *list ? arena_strdup(arena, list) : NULL; rest;) {
		const char *folder = strsep(&rest, ":");

		if (folder[0] != '/')
			folder = path_resolve(arena, *folder ? folder : ".");
		if (folder)
			vector_push(arena, folders, folder);
	}
}

static void search_folders(const struct library_search *search, const char *list)
{
	struct arena *arena = search->arena;
	string_vector folders = {0};

	folder_list_split(arena, list, &folders);
	for (size_t i = 0; i < folders.count && !search->found->count; i++) {
		const char *path = path_resolve_in(arena, search->root, folders.items[i]);
		DIR *folder =
			path ? opendir(arena_printf(arena, "%s%s", search->root, path)) : NULL;

		if (!folder)
			continue;
		for (struct dirent *entry; (entry = readdir(folder));)
			if (library_has_name(entry->d_name, search->name))
				offer(search, arena_printf(arena, "%s/%s", path, entry->d_name));
		closedir(folder);
	}
}

void library_find(struct arena *arena, const char *root, const char *name, string_vector *found)
{
	const struct library_search search = {arena, root, name, found};

	if (!*root)
		search_folders(&search, getenv("LD_LIBRARY_PATH"));
	if (!found->count)
		search_cache(&search);
	search_folders(&search, arena_printf(arena, USUAL_FOLDERS, arch->triplet, arch->triplet));
	string_vector_sort_unique(found);
}
