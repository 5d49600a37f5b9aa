#include "kernel/line_reader.h"

#include <errno.h>
#include <fcntl.h>

void line_reader_init(struct line_reader *reader, const char *path)
{
	reader->fd = open(path, O_RDONLY | O_CLOEXEC);
	reader->error = reader->fd < 0 ? errno : 0;
	reader->start = reader->end = 0;
	memset(reader->buffer, 0, sizeof(reader->buffer));
}

void line_reader_deinit(struct line_reader *reader)
{
	cleanup_close(&reader->fd);
	reader->fd = -1;
}

/* Reads on until the buffer holds a whole line, and gives its newline; NULL at the end. */
static char *fill(struct line_reader *reader)
{
	char *newline = NULL;

	reader->end -= reader->start;
	memmove(reader->buffer, reader->buffer + reader->start, reader->end);
	reader->start = 0;
	while (!newline && reader->fd >= 0) {
		/* A line that fills the buffer is none that we look for: forget its start. */
		if (reader->end == LINE_BUFFER_SIZE)
			reader->end = 0;
		char *free_space = reader->buffer + reader->end;
		ssize_t got = read(reader->fd, free_space, LINE_BUFFER_SIZE - reader->end);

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

static char *take_up_to(struct line_reader *reader, const char *newline, size_t *length)
{
	char *start = reader->buffer + reader->start;

	*length = (size_t)(newline - start) + 1;
	reader->start += *length;
	return start;
}

char *line_reader_next(struct line_reader *reader, size_t *length)
{
	char *newline = memchr(reader->buffer + reader->start, '\n', reader->end - reader->start);

	if (!newline)
		newline = fill(reader);
	if (!newline)
		return NULL;
	char *line = take_up_to(reader, newline, length);

	line[--*length] = '\0';
	return line;
}

char *line_reader_next_lines(struct line_reader *reader, size_t *length)
{
	return fill(reader) ? take_up_to(reader, memrchr(reader->buffer, '\n', reader->end), length)
			    : NULL;
}
