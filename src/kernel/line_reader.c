#include "kernel/line_reader.h"

#include <errno.h>
#include <fcntl.h>

void line_reader_init(struct line_reader *reader, const char *path)
{
	reader->fd = open(path, O_RDONLY | O_CLOEXEC);
	reader->error = reader->fd < 0 ? errno : 0;
	reader->start = reader->end = 0;
}

void line_reader_deinit(struct line_reader *reader)
{
	cleanup_close(&reader->fd);
	reader->fd = -1;
}

char *line_reader_fill(struct line_reader *reader)
{
	char *newline = NULL;

	reader->end -= reader->start;
	memmove(reader->buffer, reader->buffer + reader->start, reader->end);
	reader->start = 0;
	while (!newline && reader->fd >= 0) {
		/* A line that fills the buffer is none that we look for: forget its start. */
		if (reader->end == sizeof(reader->buffer))
			reader->end = 0;
		char *free_space = reader->buffer + reader->end;
		ssize_t got = read(reader->fd, free_space, sizeof(reader->buffer) - reader->end);

		if (got > 0) {
			newline = memchr(free_space, '\n', (size_t)got);
			reader->end += (size_t)got;
		} else if (got == 0 || errno != EINTR) {
			reader->error = got < 0 ? errno : 0;
			line_reader_deinit(reader);
		}
	}
	return newline;
}
