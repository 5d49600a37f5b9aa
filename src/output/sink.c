/*
 * A file gets the whole buffer in one write. A pipe gets whole lines of at most PIPE_BUF bytes at a
 * time, which the kernel takes all or not at all: the traced command can share the pipe without
 * splitting a line, and giving up on a stalled reader leaves no half line behind.
 */
#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/clock.h"

void sink_init(struct sink *sink, int fd, const char *name, size_t event_count)
{
	struct stat status;

	*sink = (struct sink){.fd = fd, .name = name};
	sink->is_pipe = fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
	sink->unwritten = arena_alloc(&sink->arena, event_count, sizeof(*sink->unwritten));
}

void sink_deinit(struct sink *sink)
{
	text_deinit(&sink->buffer);
	arena_deinit(&sink->arena);
}

/* How much of the buffer, from `start`, to hand to one write. */
static size_t piece_length(const struct sink *sink, size_t start)
{
	const char *bytes = sink->buffer.data + start;
	size_t length = sink->buffer.length - start;

	if (!sink->is_pipe || length <= PIPE_BUF)
		return length;
	const char *newline = memrchr(bytes, '\n', PIPE_BUF);

	if (!newline)
		newline = memchr(bytes, '\n', length);
	return newline ? (size_t)(newline + 1 - bytes) : length;
}

/* A line longer than PIPE_BUF can stall halfway. Enlarges the pipe so that the rest fits. */
static size_t finish_line(const struct sink *sink, size_t done)
{
	if (!sink->is_pipe || !done || sink->buffer.data[done - 1] == '\n')
		return done;
	const char *rest = sink->buffer.data + done;
	const char *newline = memchr(rest, '\n', sink->buffer.length - done);
	int size = fcntl(sink->fd, F_GETPIPE_SZ);

	if (!newline || size < 0)
		return done;
	size_t length = (size_t)(newline + 1 - rest);

	if (fcntl(sink->fd, F_SETPIPE_SZ, (size_t)size + length + PIPE_BUF) < 0)
		return done;
	ssize_t wrote = write(sink->fd, rest, length);

	return done + (size_t)LARGER(wrote, 0);
}

/* Gives how much of the buffer got out. */
static size_t write_buffer(struct sink *sink)
{
	uint64_t last_progress = clock_now_ns();
	size_t done = 0;

	while (done < sink->buffer.length) {
		ssize_t wrote = write(sink->fd, sink->buffer.data + done, piece_length(sink, done));

		if (wrote > 0) {
			done += (size_t)wrote;
			last_progress = clock_now_ns();
			continue;
		}
		if (wrote == 0 || (errno != EINTR && errno != EAGAIN)) {
			sink->failure = wrote ? errno : EIO;
			break;
		}
		if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
		if (sink->keep_waiting &&
		    !sink->keep_waiting(sink->context, clock_now_ns() - last_progress)) {
			sink->failure = ETIMEDOUT;
			return finish_line(sink, done);
		}
	}
	return done;
}

void sink_flush(struct sink *sink)
{
	size_t done = sink->failure || !sink->buffer.length ? 0 : write_buffer(sink);

	for (size_t i = sink->marks.count; i && sink->marks.items[i - 1].end > done; i--)
		sink->unwritten[sink->marks.items[i - 1].event]++;
	sink->marks.count = 0;
	sink->buffer.length = 0;
}

struct error *sink_error(const struct sink *sink)
{
	int number = sink->failure;

	if (!number || number == EPIPE || number == ECONNRESET || number == ETIMEDOUT)
		return NULL;
	struct error *error = error_system(number, "cannot write to %s", sink->name);

	if (number == ENOSPC || number == EDQUOT || number == EFBIG)
		error_hint(error, "make room, or write elsewhere with -o FILE");
	return error;
}
