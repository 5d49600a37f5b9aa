/* Reading and writing whole files. */
#pragma once

#include "base/error.h"

/* Appends all that `fd` gives to `out`, and refuses more than `limit` bytes. `name` is for errors.
 */
struct error *file_read_fd(int fd, const char *name, size_t limit, struct text *out) MUST_CHECK;
struct error *file_read(const char *path, size_t limit, struct text *out) MUST_CHECK;
/* The number that a file under /proc or /sys holds; false if there is none to read. */
bool file_read_number(const char *path, int64_t *number);
/* Writes all the bytes, and gives 0 or an errno. */
int file_write_all(int fd, const void *bytes, size_t length);
/* Gives `path` this content whole, or leaves it as it was. A device or a pipe is just written. */
struct error *file_replace(const char *path, const void *bytes, size_t length) MUST_CHECK;
