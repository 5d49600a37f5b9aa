#include "elf/search_code.h"

#include <dirent.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "base/path.h"
#include "elf/binary_state.h"
#include "elf/hunt.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct code_search {
	struct hunt hunt; /* for its roots, and the files that were seen */
	struct binary *debug, *found;
	string_vector *passed_over;
};

static const char *const packings[] = {"", ".gz", ".xz", ".zst"};

static bool has_section(const struct binary *binary, const char *name)
{
	vector_for_each(section, &binary->sections)
		if (equals(section->name, name))
			return true;
	return false;
}

static bool lacks_code(const struct binary *binary)
{
	vector_for_each(section, &binary->sections)
		if (section->is_code && section->size)
			return binary->state->headers[section->index].sh_type == SHT_NOBITS;
	return false;
}

/* A module's addresses are made up from its sections, so equal builds must have equal ones. */
static bool has_same_code_sections(const struct binary *debug, const struct binary *file)
{
	vector_for_each(section, &debug->sections) {
		const struct section *other = binary_section_at(file, section->address);

		if (section->is_code && section->size &&
		    (!other || other->address != section->address ||
		     !equals(other->name, section->name)))
			return false;
	}
	return true;
}

static void pass_over(struct code_search *search, const char *reason)
{
	log_verbose("passing over a file for the code of %s: %s", search->debug->path, reason);
	vector_push(&search->debug->arena, search->passed_over,
		    arena_strdup(&search->debug->arena, reason));
}

static void try_file(struct code_search *search, const char *path)
{
	struct binary *file;

	if (search->found || !hunt_is_new_file(&search->hunt, path))
		return;
	CLEANUP_ERROR struct error *error = binary_open_code(path, &file);

	if (error) {
		pass_over(search, error->message);
		return;
	}
	if (!same_text(file->build_id, search->debug->build_id))
		pass_over(search,
			  arena_printf(&search->hunt.arena, "%s is of another build", path));
	else if (!lacks_code(file) && has_same_code_sections(search->debug, file))
		search->found = file;
	if (!search->found)
		binary_close(file);
}

static void try_packings(struct code_search *search, const char *stem)
{
	for (size_t i = 0; i < ARRAY_SIZE(packings); i++)
		try_file(search, arena_printf(&search->hunt.arena, "%s%s", stem, packings[i]));
}

/* The file that objcopy was given: beside the debug file, or where the package's tree has it. */
static void try_origin(struct code_search *search, const char *path)
{
	struct arena *arena = &search->hunt.arena;
	const char *stem = arena_strndup(
		arena, path, strlen(path) - (ends_with(path, ".debug") ? strlen(".debug") : 0));
	const char *root = strstr(stem, DEBUG_ROOT "/");

	try_packings(search, stem);
	if (root)
		try_packings(search, arena_printf(arena, "%.*s%s", (int)(root - stem), stem,
						  root + strlen(DEBUG_ROOT)));
}

/* From ".../vmlinux-RELEASE.debug" or ".../modules/RELEASE/...", or NULL. */
static const char *release_in_path(struct arena *arena, const char *path)
{
	const char *name = basename(path), *modules = strstr(path, "/modules/");

	if (starts_with(name, "vmlinux-")) {
		name += strlen("vmlinux-");
		return arena_strndup(arena, name,
				     strlen(name) -
					     (ends_with(name, ".debug") ? strlen(".debug") : 0));
	}
	if (!modules)
		return NULL;
	modules += strlen("/modules/");
	return arena_strndup(arena, modules, strcspn(modules, "/"));
}

static void try_kernel_release(struct code_search *search, const char *root, const char *release)
{
	/* The release goes between the two parts. Those that are quicker to unpack come first. */
	static const struct {
		const char *before, *after;
	} places[] = {
		{"/boot/vmlinux-", ""},
		{"/usr/lib/modules/", "/vmlinux"},
		{"/lib/modules/", "/vmlinux"},
		{"/boot/vmlinuz-", ""},
		{"/usr/lib/modules/", "/vmlinuz"},
		{"/lib/modules/", "/vmlinuz"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		try_packings(search, arena_printf(&search->hunt.arena, "%s%s%s%s", root,
						  places[i].before, release, places[i].after));
}

static void try_module_release(struct code_search *search, const char *release)
{
	struct binary *file = NULL;

	if (search->found)
		return;
	CLEANUP_ERROR struct error *error =
		search_module(search->hunt.search, release, NULL, binary_module_name(search->debug),
			      search->debug->build_id, &file);

	if (error)
		pass_over(search, error->message);
	else if (file && !lacks_code(file) && has_same_code_sections(search->debug, file))
		search->found = file;
	else
		binary_close(file);
}

static void try_release(struct code_search *search, const char *path, const char *release)
{
	const char *tree = strstr(path, DEBUG_ROOT "/");

	if (!release)
		return;
	if (search->debug->is_relocatable) {
		try_module_release(search, release);
		return;
	}
	if (tree)
		try_kernel_release(search,
				   arena_strndup(&search->hunt.arena, path, (size_t)(tree - path)),
				   release);
	vector_for_each(root, &search->hunt.roots)
		try_kernel_release(search, *root, release);
}

static void try_kernels_in(struct code_search *search, const char *path)
{
	DIR *folder = search->found ? NULL : opendir(*path ? path : "/");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (starts_with(entry->d_name, "vmlinu") || starts_with(entry->d_name, "bzImage"))
			try_file(search,
				 arena_printf(&search->hunt.arena, "%s/%s", path, entry->d_name));
	closedir(folder);
}

static struct binary *find_code(struct binary *debug)
{
	struct code_search search = {.debug = debug, .passed_over = &debug->state->passed_over};
	struct arena *arena = &search.hunt.arena;
	struct utsname running;

	hunt_init(&search.hunt, &debug->state->code_search, debug->path, debug->build_id);
	hunt_exclude(&search.hunt, debug->path);
	/* A file that was found by its build ID is a link to the one that has the telling name. */
	const char *path = path_resolve(arena, debug->path) ?: debug->path;

	try_origin(&search, debug->path);
	try_origin(&search, path);
	/* Only a build ID can tell which kernel the rest are. */
	if (debug->build_id) {
		try_release(&search, path, release_in_path(arena, path));
		if (!debug->is_relocatable)
			try_kernels_in(&search, path_folder(arena, debug->path));
		if (uname(&running) == 0)
			try_release(&search, path, running.release);
	}
	if (search.found)
		log_verbose("found %s for the code of %s", search.found->path, debug->path);
	hunt_deinit(&search.hunt);
	return search.found;
}

void search_code_when_needed(const struct debug_search *search, struct binary *binary)
{
	bool is_kernel = binary->is_relocatable
				 ? has_section(binary, ".gnu.linkonce.this_module")
				 : has_section(binary, ".init.text") && has_section(binary, ".brk");

	if (!is_kernel || binary->state->needs_code || !lacks_code(binary))
		return;
	binary->state->needs_code = true;
	binary->state->code_search = *search;
	binary->state->find_code = find_code;
}

struct error *search_code_or_fail(struct binary *binary)
{
	if (!binary->state->needs_code || binary_code_file(binary))
		return NULL;
	struct error *error = error_new(
		"%s holds no code, and lines and inlined copies cannot be placed without it",
		binary->path);

	vector_for_each(reason, &binary->state->passed_over)
		error_hint(error, "%s", *reason);
	if (binary->is_relocatable)
		error_hint(error, "put the module's own .ko file beside it, packed or not");
	else
		error_hint(error, "install the kernel's own package, or put its vmlinuz or vmlinux "
				  "beside that file, packed or not");
	return error_hint(error,
			  "a function's entry and return need no code: name it, with --no-inlines");
}
