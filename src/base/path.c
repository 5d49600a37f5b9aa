#include "base/path.h"

#include <limits.h>
#include <sys/stat.h>

enum {
	MAX_LINKS = 40 /* in one path, as in the kernel */
};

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

const char *path_resolve_in(struct arena *arena, const char *root, const char *path)
{
	const char *done = "";

	for (int links = 0; *(path += strspn(path, "/"));) {
		const char *part = arena_strndup(arena, path, strcspn(path, "/"));

		path += strlen(part);
		if (equals(part, "..") && *done)
			done = path_folder(arena, done);
		if (equals(part, "..") || equals(part, "."))
			continue;
		const char *target =
			path_read_link(arena, arena_printf(arena, "%s%s/%s", root, done, part));

		if (!target) {
			done = arena_printf(arena, "%s/%s", done, part);
			continue;
		}
		if (++links > MAX_LINKS)
			return NULL;
		if (target[0] == '/')
			done = "";
		path = arena_printf(arena, "%s%s", target, path);
	}
	return *done ? done : "/";
}

bool path_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool is_regular_file(const char *path)
{
	struct stat status;

	return path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}
