#include "elf/search_code.h"

#include <dirent.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "base/path.h"
#include "elf/binary_state.h"
#include "elf/file_search.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct code_search {
	struct file_search search; /* for its roots, and the files that were seen */
	struct binary *debug, *found;
	string_vector *passed_over;
};

static const char *const compression_suffixes[] = {"", ".gz", ".xz", ".zst"};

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

static void pass_over(struct code_search *code, const char *reason)
{
	log_verbose("passing over a file for the code of %s: %s", code->debug->path, reason);
	vector_push(&code->debug->arena, code->passed_over,
		    arena_strdup(&code->debug->arena, reason));
}

static void try_file(struct code_search *code, const char *path)
{
	struct binary *file;

	if (code->found || !file_search_is_new_file(&code->search, path))
		return;
	CLEANUP_ERROR struct error *error = binary_open_code(path, &file);

	if (error) {
		pass_over(code, error->message);
		return;
	}
	if (!same_text(file->build_id, code->debug->build_id))
		pass_over(code, arena_printf(&code->search.arena, "%s is of another build", path));
	else if (!lacks_code(file) && has_same_code_sections(code->debug, file))
		code->found = file;
	if (!code->found)
		binary_close(file);
}

static void try_compressed_too(struct code_search *code, const char *stem)
{
	for (size_t i = 0; i < ARRAY_SIZE(compression_suffixes); i++)
		try_file(code,
			 arena_printf(&code->search.arena, "%s%s", stem, compression_suffixes[i]));
}

/*
 * Tries the file that the debug file was split from: beside it, or at the same path outside
 * /usr/lib/debug.
 */
static void try_origin(struct code_search *code, const char *path)
{
	struct arena *arena = &code->search.arena;
	const char *stem = arena_strndup(
		arena, path, strlen(path) - (ends_with(path, ".debug") ? strlen(".debug") : 0));
	const char *root = strstr(stem, DEBUG_ROOT "/");

	try_compressed_too(code, stem);
	if (root)
		try_compressed_too(code, arena_printf(arena, "%.*s%s", (int)(root - stem), stem,
						      root + strlen(DEBUG_ROOT)));
}

/* The kernel release in ".../vmlinux-RELEASE.debug" or ".../modules/RELEASE/...", or NULL. */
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

static void try_kernel_release(struct code_search *code, const char *root, const char *release)
{
	/*
	 * A path is `before`, the release, and `after`. Those that are quicker to unpack come
	 * first.
	 */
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
		try_compressed_too(code, arena_printf(&code->search.arena, "%s%s%s%s", root,
						      places[i].before, release, places[i].after));
}

static void try_module_release(struct code_search *code, const char *release)
{
	struct binary *file = NULL;

	if (code->found)
		return;
	CLEANUP_ERROR struct error *error =
		search_module(code->search.options, release, NULL, binary_module_name(code->debug),
			      code->debug->build_id, &file);

	if (error)
		pass_over(code, error->message);
	else if (file && !lacks_code(file) && has_same_code_sections(code->debug, file))
		code->found = file;
	else
		binary_close(file);
}

static void try_release(struct code_search *code, const char *path, const char *release)
{
	const char *tree = strstr(path, DEBUG_ROOT "/");

	if (!release)
		return;
	if (code->debug->is_relocatable) {
		try_module_release(code, release);
		return;
	}
	if (tree)
		try_kernel_release(code,
				   arena_strndup(&code->search.arena, path, (size_t)(tree - path)),
				   release);
	vector_for_each(root, &code->search.roots)
		try_kernel_release(code, *root, release);
}

static void try_kernels_in(struct code_search *code, const char *path)
{
	DIR *folder = code->found ? NULL : opendir(*path ? path : "/");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (starts_with(entry->d_name, "vmlinu") || starts_with(entry->d_name, "bzImage"))
			try_file(code,
				 arena_printf(&code->search.arena, "%s/%s", path, entry->d_name));
	closedir(folder);
}

static struct binary *find_code(struct binary *debug)
{
	struct code_search code = {.debug = debug, .passed_over = &debug->state->passed_over};
	struct arena *arena = &code.search.arena;
	struct utsname running;

	file_search_init(&code.search, debug->state->code_search, debug->path, debug->build_id);
	file_search_exclude(&code.search, debug->path);
	/* A file that was found by its build ID is a link to the one that has the telling name. */
	const char *path = path_resolve(arena, debug->path) ?: debug->path;

	try_origin(&code, debug->path);
	try_origin(&code, path);
	/*
	 * The remaining places can hold any kernel, so they are tried only if there is a build ID
	 * to check.
	 */
	if (debug->build_id) {
		try_release(&code, path, release_in_path(arena, path));
		if (!debug->is_relocatable)
			try_kernels_in(&code, path_folder(arena, debug->path));
		if (uname(&running) == 0)
			try_release(&code, path, running.release);
	}
	if (code.found)
		log_verbose("found %s for the code of %s", code.found->path, debug->path);
	file_search_deinit(&code.search);
	return code.found;
}

void search_code_when_needed(const struct debug_search *options, struct binary *binary)
{
	bool is_kernel = binary->is_relocatable
				 ? has_section(binary, ".gnu.linkonce.this_module")
				 : has_section(binary, ".init.text") && has_section(binary, ".brk");

	if (!is_kernel || binary->state->needs_code || !lacks_code(binary))
		return;
	binary->state->needs_code = true;
	binary->state->code_search = arena_copy(&binary->arena, options, sizeof(*options));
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
