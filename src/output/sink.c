/*
 * A file gets the whole buffer in one write. A pipe gets whole lines of at most PIPE_BUF bytes at a
 * time, once poll() has found room. Such a write is atomic and does not block, so the traced
 * command can share the pipe without splitting a line, and a stalled reader cannot keep us from
 * stopping.
 */
#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

enum {
	PATIENCE_STEP_MS = 100
};

void sink_init(struct sink *sink, int fd, const char *name, size_t event_count)
{
	struct stat status;

	*sink = (struct sink){.fd = fd, .name = name};
	sink->can_stall = fstat(fd, &status) == 0 &&
			  (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(fd));
	sink->unwritten = arena_alloc(&sink->arena, event_count, sizeof(*sink->unwritten));
}

void sink_deinit(struct sink *sink)
{
	text_deinit(&sink->buffer);
	arena_deinit(&sink->arena);
}

void sink_end_opening(struct sink *sink, const char *closing)
{
	sink->closing = closing;
	sink->opening_length = sink->buffer.length;
}

/* How much of the buffer, from `start`, to hand to one write. */
static size_t piece_length(const struct sink *sink, size_t start)
{
	const char *bytes = sink->buffer.data + start;
	size_t length = sink->buffer.length - start;

	if (!sink->can_stall || length <= PIPE_BUF)
		return length;
	const char *newline = memrchr(bytes, '\n', PIPE_BUF);

	return newline ? (size_t)(newline + 1 - bytes) : PIPE_BUF;
}

/* False if the reader is not worth waiting for any longer. */
static bool wait_for_room(struct sink *sink)
{
	struct pollfd output = {.fd = sink->fd, .events = POLLOUT};
	uint64_t stalled_ns = 0;

	for (bool has_room = poll(&output, 1, 0) > 0; !has_room;) {
		if (sink->keep_waiting && !sink->keep_waiting(sink->context, stalled_ns))
			return false;
		uint64_t start = clock_now_ns();

		has_room = poll(&output, 1, PATIENCE_STEP_MS) > 0;
		uint64_t waited_ns = clock_now_ns() - start;

		stalled_ns += waited_ns;
		sink->waited_ns += waited_ns;
	}
	return true;
}

/*
 * A record of several writes can stall halfway. Enlarges the pipe so that the rest fits, and gives
 * how much of the buffer is then out.
 */
static size_t finish_record(const struct sink *sink, size_t done)
{
	const char *rest = sink->buffer.data + done;
	const char *newline = memchr(rest, '\n', sink->buffer.length - done);
	size_t end =
		newline && done && rest[-1] != '\n' ? done + (size_t)(newline + 1 - rest) : done;
	size_t start = 0;

	vector_for_each(mark, &sink->marks) {
		if (start < done && done < mark->end)
			end = mark->end;
		start = mark->end;
	}
	int size = fcntl(sink->fd, F_GETPIPE_SZ);

	if (end == done || size < 0 ||
	    fcntl(sink->fd, F_SETPIPE_SZ, (size_t)size + (end - done) + PIPE_BUF) < 0)
		return done;
	ssize_t wrote = write(sink->fd, rest, end - done);

	return done + (size_t)LARGER(wrote, 0);
}

/* The end of the last whole record among the first `limit` bytes; past all records, of a line. */
static size_t whole_length(const struct sink *sink, size_t limit)
{
	size_t length = sink->opening_length <= limit ? sink->opening_length : 0;

	vector_for_each(mark, &sink->marks) {
		if (mark->end > limit)
			return length;
		length = mark->end;
	}
	const char *newline = memrchr(sink->buffer.data, '\n', limit);

	return newline ? (size_t)(newline + 1 - sink->buffer.data) : 0;
}

/* Takes back the last bytes written, if they are still the end of a regular file. */
static bool take_back(int fd, size_t length)
{
	off_t end = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == end &&
	       ftruncate(fd, end - (off_t)length) == 0 && lseek(fd, -(off_t)length, SEEK_CUR) >= 0;
}

/*
 * After a write to a file has failed with `done` bytes out, removes the record that was cut, and
 * as many more as the closing needs room. Gives how much of the buffer is then in the file.
 */
static size_t cut_to_whole_records(struct sink *sink, size_t done)
{
	size_t room = sink->closing ? strlen(sink->closing) : 0;
	size_t kept = done < room ? 0 : whole_length(sink, done - room);
	struct sink_mark earlier = done < room ? sink->last_written : (struct sink_mark){0};

	if (!take_back(sink->fd, done - kept + earlier.end))
		return done;
	if (earlier.end)
		sink->unwritten[earlier.event] += earlier.hits;
	if (sink->closing && kept >= sink->opening_length)
		file_write_all(sink->fd, sink->closing, room);
	return kept;
}

static void remember_last_record(struct sink *sink)
{
	const size_t count = sink->marks.count;

	if (!count)
		return;
	sink->last_written = sink->marks.items[count - 1];
	sink->last_written.end = sink->buffer.length - (count > 1 ? sink->marks.items[count - 2].end
								  : sink->opening_length);
}

/* Gives how much of the buffer got out. */
static size_t write_buffer(struct sink *sink)
{
	size_t done = 0;

	while (done < sink->buffer.length && !sink->failure) {
		if (sink->can_stall && !wait_for_room(sink)) {
			sink->failure = ETIMEDOUT;
			return finish_record(sink, done);
		}
		ssize_t wrote = write(sink->fd, sink->buffer.data + done, piece_length(sink, done));

		if (wrote > 0) {
			done += (size_t)wrote;
		} else if (wrote == 0 || (errno != EINTR && errno != EAGAIN)) {
			sink->failure = wrote ? errno : EIO;
			return cut_to_whole_records(sink, done);
		}
	}
	return done;
}

void sink_flush(struct sink *sink)
{
	size_t done = write_buffer(sink);

	for (size_t i = sink->marks.count; i && sink->marks.items[i - 1].end > done; i--)
		sink->unwritten[sink->marks.items[i - 1].event] += sink->marks.items[i - 1].hits;
	remember_last_record(sink);
	sink->marks.count = 0;
	sink->buffer.length = sink->opening_length = 0;
}

struct error *output_error(int number, const char *name)
{
	if (!number || number == EPIPE || number == ECONNRESET || number == ETIMEDOUT)
		return NULL;
	struct error *error = error_system(number, "cannot write to %s", name);

	if (number == ENOSPC || number == EDQUOT || number == EFBIG)
		error_hint(error, "make room, or write elsewhere with -o FILE");
	return error;
}
