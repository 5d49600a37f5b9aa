/*
 * A uprobe belongs to a file, not to a name, and one on the wrong file stays silent. So the files
 * that the traced processes map come first, and a name that could mean several files is refused.
 */
#include "elf/program.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/path.h"
#include "elf/binary_state.h"
#include "elf/library.h"
#include "elf/mappings.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define GO_MARK "\xff Go buildinf:"

enum {
	MAX_LISTED = 8
};

static const char *absolute(struct arena *arena, const char *path)
{
	const char *here = path[0] == '/' ? NULL : path_resolve(arena, ".");

	return here ? arena_printf(arena, "%s/%s", here, path) : path;
}

static void add_if_file(struct arena *arena, const char *root, const char *path,
			string_vector *found)
{
	path = path_resolve_in(arena, root, path);
	if (path && is_regular_file(arena_printf(arena, "%s%s", root, path)))
		vector_push(arena, found, path);
}

/* The files that `name` can mean under `root`, as seen from inside it. */
static string_vector locate(struct arena *arena, const char *root, const char *name)
{
	string_vector found = {0}, folders = {0};

	if (strchr(name, '/') || !*root)
		add_if_file(arena, root, absolute(arena, name), &found);
	if (strchr(name, '/'))
		return found;
	folder_list_split(arena, getenv("PATH"), &folders);
	folder_list_split(arena, DEFAULT_PATH, &folders);
	for (size_t i = 0; i < folders.count && !found.count; i++)
		add_if_file(arena, root, arena_printf(arena, "%s/%s", folders.items[i], name),
			    &found);
	if (!found.count)
		library_find(arena, root, name, &found);
	return found;
}

/* Finds the one file that `name` means under `root`. Leaves `out` alone if there is none. */
static struct error *find_under(struct arena *arena, const char *root, const char *name,
				struct program_file *out)
{
	string_vector found = locate(arena, root, name);

	if (found.count > 1)
		return error_hint(error_new("'%s' could mean %s", name,
					    string_vector_join(arena, &found, " or ", MAX_LISTED)),
				  "give the path of one, or -p with a process that uses it");
	if (found.count)
		*out = (struct program_file){
			.path = arena_printf(arena, "%s%s", root, found.items[0]),
			.name = found.items[0],
		};
	return NULL;
}

/* How a mapped file can be the one that the user named. */
enum likeness {
	LIKE_NAME,
	LIKE_LIBRARY,
	LIKE_LINK_TARGET, /* python3 for python3.11 */
};

static bool is_like(struct arena *arena, const struct code_mapping *mapping, const char *name,
		    enum likeness likeness)
{
	const char *root = process_root(arena, mapping->pid);

	if (!strchr(name, '/') && likeness == LIKE_NAME)
		return equals(basename(mapping->name), name);
	if (likeness == LIKE_LIBRARY)
		return library_has_name(basename(mapping->name), name);
	if (likeness == LIKE_NAME) {
		const char *inside = path_resolve_in(arena, root, absolute(arena, name));

		return inside && equals(mapping->name, inside);
	}
	const char *path = code_mapping_path(arena, mapping);
	string_vector files = locate(arena, root, name);

	vector_for_each(file, &files)
		if (equals(mapping->name, *file) ||
		    (path && path_same_file(path, arena_printf(arena, "%s%s", root, *file))))
			return true;
	return path && path_same_file(path, name);
}

static struct error *take_mapping(struct arena *arena, const struct code_mapping *mapping,
				  struct program_file *out)
{
	const char *path = code_mapping_path(arena, mapping);

	if (!path)
		return error_hint(error_new("cannot open the %s%s that process %" PRIu32 " maps",
					    mapping->is_deleted ? "deleted " : "", mapping->name,
					    mapping->pid),
				  "that takes CAP_SYS_ADMIN");
	if (out->path && !path_same_file(out->path, path))
		return error_hint(
			error_new("two files have that name: %s in process %" PRIu32
				  ", and %s%s in process %" PRIu32,
				  out->name, out->pid, mapping->name,
				  mapping->is_deleted ? " (deleted)" : "", mapping->pid),
			"trace one at a time, or give -x a path under /proc/PID/map_files");
	if (!out->path)
		*out = (struct program_file){path, mapping->name, mapping->pid,
					     process_root(arena, mapping->pid)};
	return NULL;
}

static struct error *find_mapped(struct arena *arena, uint32_t pid, const char *name,
				 struct program_file *out)
{
	static const enum likeness surest_first[] = {LIKE_NAME, LIKE_LIBRARY, LIKE_LINK_TARGET};
	code_mapping_vector mappings = {0};
	bool is_found = false;

	TRY(code_mappings_read(arena, pid, &mappings));
	for (size_t i = 0; i < ARRAY_SIZE(surest_first) && !is_found; i++)
		vector_for_each(mapping, &mappings) {
			CLEANUP_ARENA struct arena scratch = {0};

			if (!is_like(&scratch, mapping, name, surest_first[i]))
				continue;
			TRY(take_mapping(arena, mapping, out));
			is_found = true;
		}
	if (!is_found)
		log_note("process %" PRIu32 " has not mapped %s; it has events only once it does",
			 pid, name);
	return NULL;
}

static struct error *find_in_processes(struct arena *arena, const struct program_query *query,
				       struct program_file *out)
{
	const char *root = process_root(arena, query->pids[0]);

	for (size_t i = 0; i < query->pid_count; i++)
		TRY(find_mapped(arena, query->pids[i], query->name, out));
	if (out->path)
		return NULL;
	TRY(find_under(arena, root, query->name, out));
	if (out->path && path_same_file(out->path, out->name))
		*out = (struct program_file){0};
	else if (out->path)
		out->root = root;
	return NULL;
}

static bool same_build(const char *a, const char *b)
{
	struct binary *first = NULL, *second = NULL;
	CLEANUP_ERROR struct error *error = binary_open(a, &first);

	if (!error)
		error = binary_open(b, &second);
	bool is_same = !error && first->build_id && second->build_id &&
		       equals(first->build_id, second->build_id);

	binary_close(first);
	binary_close(second);
	return is_same;
}

/* A copy of this machine's file is only a source of debug info: nothing runs from it. */
static struct error *find_under_symfs(struct arena *arena, const struct program_query *query,
				      struct program_file *out)
{
	TRY(find_under(arena, absolute(arena, query->symfs), query->name, out));
	if (out->path && same_build(out->path, out->name))
		out->path = out->name;
	else if (out->path && is_regular_file(out->name))
		log_note("using %s, which is another build than this machine's %s", out->path,
			 out->name);
	return NULL;
}

struct error *program_find(struct arena *arena, const struct program_query *query,
			   struct program_file *out)
{
	const char *name = query->name;

	*out = (struct program_file){0};
	/* The kernel's links under /proc lead to files that their text does not name. */
	if (starts_with(name, "/proc/") && is_regular_file(name))
		out->path = out->name = arena_strdup(arena, name);
	if (!out->path && query->pid_count)
		TRY(find_in_processes(arena, query, out));
	if (!out->path && query->symfs)
		TRY(find_under_symfs(arena, query, out));
	if (!out->path)
		TRY(find_under(arena, "", name, out));
	if (out->path)
		return NULL;
	if (strchr(name, '/'))
		return error_new(access(name, F_OK) ? "cannot find the file %s"
						    : "%s is not a regular file",
				 name);
	return error_hint(error_new("cannot find '%s': it is no file here, no command on PATH and "
				    "no installed library",
				    name),
			  "give its path, or -p with a process that uses it");
}

bool program_is_go(struct binary *binary)
{
	static const char *const sections[] = {".go.buildinfo", ".note.go.buildid", ".gopclntab",
					       ".data.rel.ro.gopclntab"};
	size_t size;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (binary_section_data(binary, sections[i], &size))
			return true;
	/* Without a section table, the mark that starts .go.buildinfo still gives it away. */
	return !binary->sections.count &&
	       memmem(binary->state->image, binary->state->size, GO_MARK, strlen(GO_MARK));
}

bool program_may_unwind(struct binary *binary, struct symbol_table *symbols)
{
	static const char *const defined[] = {"__cxa_throw", "__gxx_personality_v0",
					      "rust_eh_personality"};
	/* The standard library throws from functions of its own, such as operator new. */
	static const char *const imported[] = {"__cxa_throw", "__gxx_personality_v0",
					       "_Unwind_RaiseException", "libstdc++.so",
					       "libc++.so"};
	size_t size;
	const uint8_t *names = binary_section_data(binary, ".dynstr", &size);

	for (size_t i = 0; names && i < ARRAY_SIZE(imported); i++)
		if (memmem(names, size, imported[i], strlen(imported[i])))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(defined); i++)
		if (symbol_table_find(symbols, defined[i]))
			return true;
	return false;
}
