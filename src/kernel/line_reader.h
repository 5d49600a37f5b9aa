/* Reads a file a line at a time in constant memory: the kernel's lists are megabytes long. */
#pragma once

#include "base/common.h"

enum {
	LINE_BUFFER_SIZE = 16 * 1024
};

struct line_reader {
	int fd;    /* -1 once the end is reached */
	int error; /* an errno if the file could not be opened, or read to its end */
	size_t start, end;
	char buffer[LINE_BUFFER_SIZE];
};

void line_reader_init(struct line_reader *reader, const char *path);
void line_reader_deinit(struct line_reader *reader);
#define CLEANUP_LINE_READER __attribute__((cleanup(line_reader_deinit)))

/* Reads on until the buffer holds a whole line, and gives its newline; NULL at the end. */
char *line_reader_fill(struct line_reader *reader);

/* The next line, terminated in place of its newline; NULL at the end. It holds until the next. */
static inline char *line_reader_next(struct line_reader *reader, size_t *length)
{
	char *newline = memchr(reader->buffer + reader->start, '\n', reader->end - reader->start);

	if (!newline)
		newline = line_reader_fill(reader);
	if (!newline)
		return NULL;
	char *line = reader->buffer + reader->start;

	*newline = '\0';
	*length = (size_t)(newline - line);
	reader->start += *length + 1;
	return line;
}
