#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	READ_SIZE = 64 * 1024,
	NUMBER_SIZE = 256,
};

struct error *file_read_fd(int fd, const char *name, size_t limit, struct text *out)
{
	for (size_t total = 0; total <= limit;) {
		/* For a sysctl the kernel clears as much memory as is asked for. */
		size_t size = SMALLER(limit, READ_SIZE) + 1;
		ssize_t got = read(fd, text_reserve(out, size), size);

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
	CLEANUP_ERROR struct error *error = file_read(path, NUMBER_SIZE, &text);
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

/* These two give 0 or an errno. */
static int write_in_place(const char *path, const void *bytes, size_t length)
{
	CLEANUP_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? errno : file_write_all(fd, bytes, length);
}

static int write_and_rename(const char *path, mode_t mode, const void *bytes, size_t length)
{
	CLEANUP_TEXT struct text temporary = {0};
	const char *name = basename(path);

	text_printf(&temporary, "%.*s.varsnoop-XXXXXX", (int)(name - path), path);
	text_string(&temporary);
	CLEANUP_CLOSE int fd = mkostemp(temporary.data, O_CLOEXEC);

	if (fd < 0)
		return errno;
	int failure = file_write_all(fd, bytes, length);

	if (!failure && (fchmod(fd, mode) || fsync(fd) || rename(temporary.data, path)))
		failure = errno;
	if (failure)
		unlink(temporary.data);
	return failure;
}

struct error *file_replace(const char *path, const void *bytes, size_t length)
{
	CLEANUP_FREE char *target = realpath(path, NULL);
	mode_t mask = umask(0);
	struct stat status;
	int failure;

	umask(mask);
	if (stat(path, &status))
		failure = write_and_rename(path, 0666 & ~mask, bytes, length);
	else if (S_ISREG(status.st_mode) && target)
		failure = write_and_rename(target, status.st_mode & 0777, bytes, length);
	else
		failure = write_in_place(path, bytes, length);
	return failure ? error_system(failure, "cannot write %s", path) : NULL;
}
