/*
 * Finding a module. Its debug file may be a whole copy of it or hold no code, so both the module
 * and the debug file are looked for. A tree's own list of its modules is tried before any walk.
 */
#include <dirent.h>

#include "base/file.h"
#include "base/path.h"
#include "elf/file_search.h"

enum {
	MAX_LIST_SIZE = 64 * 1024 * 1024,
	MAX_WALK_DEPTH = 12,
};

struct module_search {
	struct file_search *search;
	const char *name, *release;
};

static const char *const suffixes[] = {".ko", ".ko.debug", ".ko.xz", ".ko.zst", ".ko.gz"};

/* If `file` starts with the module's name and a dot, the length of that name; else 0. */
static size_t match_stem(const char *file, const char *name)
{
	size_t i = 0;

	for (; name[i]; i++)
		if ((file[i] == '-' ? '_' : file[i]) != (name[i] == '-' ? '_' : name[i]))
			return 0;
	return file[i] == '.' ? i : 0;
}

static bool is_module_file(const char *file, const char *name)
{
	size_t stem = match_stem(file, name);

	for (size_t i = 0; stem && i < ARRAY_SIZE(suffixes); i++)
		if (equals(file + stem, suffixes[i]))
			return true;
	return false;
}

/*
 * Finds the module in modules.dep or modules.order, whose lines each start with a path. Gives that
 * path without its suffix, or NULL.
 */
static const char *find_in_list(const struct module_search *module, const char *folder,
				const char *list)
{
	struct arena *arena = &module->search->arena;
	CLEANUP_TEXT struct text text = {0};
	CLEANUP_ERROR struct error *error =
		file_read(arena_printf(arena, "%s/%s", folder, list), MAX_LIST_SIZE, &text);

	for (const char *line = error ? "" : text_string(&text); *line;) {
		const char *end = strchrnul(line, '\n');
		const char *slash = memrchr(line, '/', strcspn(line, ":\n"));
		const char *file = slash ? slash + 1 : line;
		size_t stem = match_stem(file, module->name);

		if (stem)
			return arena_strndup(arena, line, (size_t)(file - line) + stem);
		line = *end ? end + 1 : end;
	}
	return NULL;
}

static bool is_complete(const struct file_search *search)
{
	size_t size;

	return search->with_dwarf && (search->without_dwarf ||
				      binary_section_data(search->with_dwarf, ".modinfo", &size));
}

static struct error *try_stem(struct file_search *search, const char *folder, const char *stem)
{
	for (size_t i = 0; stem && i < ARRAY_SIZE(suffixes) && !is_complete(search); i++)
		TRY(file_search_try(search, arena_printf(&search->arena, "%s/%s%s", folder, stem,
							 suffixes[i])));
	return NULL;
}

static void close_folder(DIR *const *folder)
{
	if (*folder)
		closedir(*folder);
}

/*
 * Searches a folder to a depth. Links to folders, such as "build" and "source", are not followed.
 */
static struct error *walk(const struct module_search *module, const char *path, int depth)
{
	__attribute__((cleanup(close_folder))) DIR *folder = opendir(*path ? path : "/");
	struct file_search *search = module->search;

	for (struct dirent *entry; folder && !is_complete(search) && (entry = readdir(folder));) {
		const char *file = entry->d_name;

		if (is_module_file(file, module->name))
			TRY(file_search_try(search,
					    arena_printf(&search->arena, "%s/%s", path, file)));
		else if (depth && file[0] != '.' &&
			 (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
			TRY(walk(module, arena_printf(&search->arena, "%s/%s", path, file),
				 depth - 1));
	}
	return NULL;
}

static struct error *try_tree(const struct module_search *module, const char *folder)
{
	struct file_search *search = module->search;
	const struct binary *with_dwarf = search->with_dwarf,
			    *without_dwarf = search->without_dwarf;

	if (is_complete(search))
		return NULL;
	const char *listed = find_in_list(module, folder, "modules.dep");

	if (!listed)
		listed = find_in_list(module, folder, "modules.order");
	TRY(try_stem(search, folder, listed));
	return search->with_dwarf == with_dwarf && search->without_dwarf == without_dwarf
		       ? walk(module, folder, MAX_WALK_DEPTH)
		       : NULL;
}

/* The tree PREFIX/lib/modules/RELEASE, wherever /usr has put it. */
static struct error *try_release(const struct module_search *module, const char *prefix)
{
	struct arena *arena = &module->search->arena;

	if (!module->release)
		return NULL;
	const char *folder = arena_printf(arena, "%s/lib/modules/%s", prefix, module->release);

	if (access(folder, F_OK))
		folder = arena_printf(arena, "%s/usr/lib/modules/%s", prefix, module->release);
	return try_tree(module, folder);
}

static bool has_entry(struct arena *arena, const char *folder, const char *name)
{
	return access(arena_printf(arena, "%s/%s", folder, name), F_OK) == 0;
}

/* A vmlinux may lie in any large folder, so only a build tree or a package's tree is walked. */
static struct error *try_near_vmlinux(struct module_search *module, const char *vmlinux_path)
{
	struct arena *arena = &module->search->arena;
	const char *folder = path_folder(arena, vmlinux_path), *file = basename(vmlinux_path);

	if (!module->release && starts_with(file, "vmlinux-"))
		module->release = file + strlen("vmlinux-");
	if (has_entry(arena, folder, "modules.order") || has_entry(arena, folder, "kernel"))
		TRY(try_tree(module, folder));
	TRY(walk(module, folder, 0));
	TRY(try_release(module, folder));
	return try_release(module, arena_printf(arena, "%s/..", folder));
}

static struct error *try_roots(const struct module_search *module, const char *below)
{
	vector_for_each(root, &module->search->roots)
		TRY(try_release(module,
				arena_printf(&module->search->arena, "%s%s", *root, below)));
	return NULL;
}

static struct error *try_installed(const struct module_search *module)
{
	TRY(try_roots(module, ""));
	return try_roots(module, NIXOS_MODULES_ROOT);
}

struct error *search_module(const struct debug_search *options, const char *release,
			    const char *vmlinux_path, const char *name, const char *build_id,
			    struct binary **out)
{
	CLEANUP_FILE_SEARCH struct file_search search;
	struct module_search module = {.search = &search, .name = name, .release = release};

	*out = NULL;
	file_search_init(&search, options, name, build_id);
	search.what = arena_printf(&search.arena, "module %s", name);
	TRY(file_search_by_build_id(&search));
	if (vmlinux_path)
		TRY(try_near_vmlinux(&module, vmlinux_path));
	/* The installed module is costly to unpack, but can supply a build ID for the rest. */
	if (!search.build_id) {
		TRY(try_installed(&module));
		TRY(file_search_by_build_id(&search));
	}
	TRY(try_roots(&module, "/usr/lib/debug"));
	if (options->symfs)
		TRY(walk(&module, options->symfs, 0));
	if (!search.without_dwarf)
		TRY(try_installed(&module));
	TRY(file_search_download(&search));

	struct binary *debug =
		search.without_dwarf && search.with_dwarf ? file_search_take(&search) : NULL;

	*out = file_search_take(&search);
	if (debug)
		(*out)->debug = debug;
	return NULL;
}
