#include "base/file.h"

#include <errno.h>
#include <fcntl.h>

enum {
	READ_SIZE = 64 * 1024
};

struct error *file_read_fd(int fd, const char *name, size_t limit, struct text *out)
{
	for (size_t total = 0; total <= limit;) {
		ssize_t got = read(fd, text_reserve(out, READ_SIZE), READ_SIZE);

		if (got == 0)
			return NULL;
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return error_system(errno, "cannot read %s", name);
		out->length += (size_t)got;
		total += (size_t)got;
	}
	return error_new("%s is larger than the limit of %zu bytes", name, limit);
}

struct error *file_read(const char *path, size_t limit, struct text *out)
{
	CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_system(errno, "cannot open %s", path);
	return file_read_fd(fd, path, limit, out);
}

bool file_read_number(const char *path, int64_t *number)
{
	CLEANUP_TEXT struct text text = {0};
	CLEANUP_ERROR struct error *error = file_read(path, 4096, &text);
	char *end;

	if (error)
		return false;
	*number = strtoll(text_string(&text), &end, 0);
	return end != text.data;
}

int file_write_all(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, length - done);

		if (wrote < 0 && errno != EINTR)
			return errno;
		done += (size_t)LARGER(wrote, 0);
	}
	return 0;
}
