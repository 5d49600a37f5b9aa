#include "base/path.h"

#include <limits.h>

const char *path_folder(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? arena_strndup(arena, path, (size_t)(slash - path)) : ".";
}

const char *path_resolve(struct arena *arena, const char *path)
{
	CLEANUP_FREE char *resolved = realpath(path, NULL);

	return resolved ? arena_strdup(arena, resolved) : NULL;
}

const char *path_read_link(struct arena *arena, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));

	return length > 0 ? arena_strndup(arena, target, (size_t)length) : NULL;
}

const char *path_below(const char *root, const char *path)
{
	size_t length = strlen(root);

	while (length && root[length - 1] == '/')
		length--;
	return strncmp(path, root, length) == 0 && path[length] == '/' ? path + length : NULL;
}
