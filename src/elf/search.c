/* The places where distributions and build tools leave debug files. */
#include "elf/search.h"

#include "base/path.h"
#include "elf/binary_state.h"
#include "elf/download.h"
#include "elf/hunt.h"
#include "elf/note.h"
#include "elf/search_code.h"

/* The release goes between the two parts. */
static const struct {
	const char *before, *after;
} vmlinux_places[] = {
	{"/usr/lib/debug/boot/vmlinux-", ""},                  /* Debian, Ubuntu */
	{"/usr/lib/debug/lib/modules/", "/vmlinux"},           /* Fedora, RHEL, Amazon */
	{"/usr/lib/debug/usr/lib/modules/", "/vmlinux"},       /* the same with a merged /usr */
	{"/usr/lib/debug/boot/vmlinux-", ".debug"},            /* SLES */
	{"/usr/lib/debug/usr/lib/modules/", "/vmlinux.debug"}, /* openSUSE */
	{"/boot/vmlinux-", ""},
	{"/boot/vmlinux-", ".debug"},
	{"/lib/modules/", "/build/vmlinux"}, /* Arch, and a kernel built here */
	{"/usr/lib/modules/", "/build/vmlinux"},
	{"/lib/modules/", "/vmlinux"},
	{"/usr/src/linux-", "/vmlinux"}, /* Gentoo */
};

struct error *search_vmlinux(const struct debug_search *search, const char *release,
			     const char *build_id, struct binary **out)
{
	CLEANUP_HUNT struct hunt hunt;

	*out = NULL;
	hunt_init(&hunt, search, "the kernel", build_id);
	TRY(hunt_by_build_id(&hunt));
	for (size_t i = 0; release && i < ARRAY_SIZE(vmlinux_places); i++)
		TRY(hunt_rooted(&hunt, "%s%s%s", vmlinux_places[i].before, release,
				vmlinux_places[i].after));
	/* Only a build ID can tell which kernel these are. */
	if (build_id) {
		TRY(hunt_rooted(&hunt, "/boot/vmlinux"));
		TRY(hunt_rooted(&hunt, "/usr/lib/debug/boot/vmlinux"));
		TRY(hunt_rooted(&hunt, "/vmlinux"));
	}
	TRY(hunt_download(&hunt));
	*out = hunt_take(&hunt);
	return NULL;
}

/* The path of a binary on the machine, or in the container, that it belongs to. */
static const char *home_path(struct hunt *hunt, const struct binary *binary)
{
	const struct debug_search *search = hunt->search;
	const char *path = search->root ? path_below(search->root, binary->path) : NULL;

	if (!path && starts_with(binary->path, "/proc/"))
		path = path_read_link(&hunt->arena, binary->path);
	if (path)
		return path;
	const char *symfs = search->symfs ? path_resolve(&hunt->arena, search->symfs) : NULL;

	path = path_resolve(&hunt->arena, binary->path);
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
static struct error *follow_debuglink(struct hunt *hunt, struct binary *binary, const char *home)
{
	size_t size;
	const char *name = (const char *)binary_section_data(binary, ".gnu_debuglink", &size);

	if (!name || hunt->full)
		return NULL;
	size_t checksum_at = (strnlen(name, size) + 4) & ~(size_t)3;
	const char *folders[] = {"", "/.debug"};

	if (checksum_at + sizeof(hunt->checksum) > size)
		return binary_corrupt(binary, "its .gnu_debuglink is cut short");
	/* A build ID is quicker to check, and still holds after dwz has rewritten the file. */
	hunt->has_checksum = !binary->build_id;
	memcpy(&hunt->checksum, name + checksum_at, sizeof(hunt->checksum));
	for (size_t i = 0; i < ARRAY_SIZE(folders) && !hunt->full; i++) {
		TRY(hunt_file(hunt,
			      arena_printf(&hunt->arena, "%s%s/%s",
					   real_folder(&hunt->arena, binary), folders[i], name)));
		TRY(hunt_rooted(hunt, "%s%s/%s", path_folder(&hunt->arena, home), folders[i],
				name));
	}
	return hunt_rooted(hunt, "/usr/lib/debug%s/%s", path_folder(&hunt->arena, home), name);
}

static struct error *try_home(struct hunt *hunt, struct binary *binary, const char *home)
{
	const char *packed = binary->is_relocatable ? strstr(basename(home), ".ko.") : NULL;
	int length = (int)(packed ? (size_t)(packed - home) + strlen(".ko") : strlen(home));

	TRY(follow_debuglink(hunt, binary, home));
	if (!binary->build_id)
		return NULL;
	TRY(hunt_rooted(hunt, "/usr/lib/debug%.*s.debug", length, home));
	return hunt_rooted(hunt, "/usr/lib/debug%.*s", length, home);
}

struct error *search_debug_file(const struct debug_search *search, struct binary *binary)
{
	CLEANUP_HUNT struct hunt hunt;

	hunt_init(&hunt, search, binary->path, binary->build_id);
	search_code_when_needed(search, binary);
	if (binary->has_dwarf || (binary->debug && binary->debug->has_dwarf))
		return NULL;
	const char *home = home_path(&hunt, binary);

	hunt_exclude(&hunt, binary->path);
	TRY(hunt_by_build_id(&hunt));
	TRY(try_home(&hunt, binary, home));
	/* A package may know as /lib what is now /usr/lib. */
	if (path_below("/usr", home))
		TRY(try_home(&hunt, binary, path_below("/usr", home)));
	if (binary->build_id && search->symfs && !hunt.full)
		TRY(hunt_file(&hunt, arena_printf(&hunt.arena, "%s%s", search->symfs, home)));
	TRY(hunt_download(&hunt));
	/* A debug file with no DWARF still has the symbols. Those given out may point into it. */
	if (binary->debug && hunt.full) {
		hunt.full->debug = binary->debug;
		binary->debug = NULL;
	}
	if (!binary->debug)
		binary->debug = hunt_take(&hunt);
	return NULL;
}

/* A debugaltlink is a path, absolute or from the file's own folder, and a build ID. */
struct error *search_shared_dwarf(const struct debug_search *search, struct binary *binary,
				  struct binary **out)
{
	struct binary *file = binary->has_dwarf || !binary->debug ? binary : binary->debug;
	CLEANUP_HUNT struct hunt hunt;
	size_t size;
	const char *name = (const char *)binary_section_data(file, ".gnu_debugaltlink", &size);

	*out = NULL;
	hunt_init(&hunt, search, name, NULL);
	if (!name)
		return NULL;
	size_t id_at = strnlen(name, size) + 1;
	const char *folder = real_folder(&hunt.arena, file);

	if (id_at >= size)
		return binary_corrupt(file, "its .gnu_debugaltlink is cut short");
	hunt.what = arena_printf(&hunt.arena, "the dwz file of %s", file->path);
	hunt.build_id = build_id_text(&hunt.arena, (const uint8_t *)name + id_at, size - id_at);
	if (name[0] == '/')
		TRY(hunt_rooted(&hunt, "%s", name));
	else
		TRY(hunt_file(&hunt, arena_printf(&hunt.arena, "%s/%s", folder, name)));
	TRY(hunt_by_build_id(&hunt));
	TRY(hunt_rooted(&hunt, "/usr/lib/debug/.dwz/%s", basename(name)));
	if (!hunt.full)
		TRY(hunt_file(&hunt, arena_printf(&hunt.arena, "%s/%s", folder, basename(name))));
	/* One that shares only strings has no .debug_info. */
	if (!hunt.plain)
		TRY(hunt_download(&hunt));
	*out = hunt_take(&hunt);
	if (*out)
		return NULL;
	return error_hint(
		error_new("cannot find %s (build ID %s), where dwz moved part of the "
			  "debug info of %s",
			  name, hunt.build_id, file->path),
		"put it beside that file, or set DEBUGINFOD_URLS; --no-dwarf does without");
}

bool search_can_download(void)
{
	return download_is_configured();
}
