/* Reads a file a line at a time in constant memory: the kernel's lists are megabytes long. */
#pragma once

#include "base/common.h"

enum {
	LINE_BUFFER_SIZE = 16 * 1024,
	LINE_SLACK = 32, /* how far past a line's end its reader may look */
};

struct line_reader {
	int fd;    /* -1 once the end is reached */
	int error; /* an errno if the file could not be opened, or read to its end */
	size_t start, end;
	char buffer[LINE_BUFFER_SIZE + LINE_SLACK];
};

void line_reader_init(struct line_reader *reader, const char *path);
void line_reader_deinit(struct line_reader *reader);
#define CLEANUP_LINE_READER __attribute__((cleanup(line_reader_deinit)))

/* The next line, terminated in place of its newline; NULL at the end. It holds until the next. */
char *line_reader_next(struct line_reader *reader, size_t *length);
/* Instead, as many whole lines as are at hand, with their newlines. */
char *line_reader_next_lines(struct line_reader *reader, size_t *length);
