#include "dwarf_support.h"

#include <glob.h>
#include <stdio.h>

void dwarf_must(struct error *error)
{
	if (error)
		fail_msg("%s", error->message);
}

void debugged_open(struct debugged *file, const char *path)
{
	*file = (struct debugged){.path = path};
	dwarf_must(binary_open(path, &file->binary));
	dwarf_must(debug_info_open(file->binary, NULL, &file->info));
}

void debugged_close(struct debugged *file)
{
	debug_info_close(file->info);
	binary_close(file->binary);
	arena_deinit(&file->arena);
}

void for_each_build(const char *program, size_t least, void (*check)(struct debugged *file))
{
	CLEANUP_ARENA struct arena arena = {0};
	glob_t builds;

	assert_int_equal(
		glob(arena_printf(&arena, DWARF_FIXTURES "/*/%s", program), 0, NULL, &builds), 0);
	assert_in_range(builds.gl_pathc, least, SIZE_MAX);
	for (size_t i = 0; i < builds.gl_pathc; i++) {
		struct debugged file;

		debugged_open(&file, builds.gl_pathv[i]);
		check(&file);
		debugged_close(&file);
	}
	globfree(&builds);
}

function_vector debugged_functions(struct debugged *file, const char *name)
{
	function_vector found = {0};

	dwarf_must(debug_info_find_functions(file->info, name, strchr(name, '*'), &file->arena,
					     &found));
	return found;
}

const struct function *debugged_function(struct debugged *file, const char *name)
{
	function_vector found = debugged_functions(file, name);

	if (found.count != 1) {
		fail_msg("%s has %zu functions named %s", file->path, found.count, name);
		abort();
	}
	return found.items[0];
}
