/* Buffered output in whole lines, which knows the events that it could not write. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum {
	SINK_FLUSH_SIZE = 64 * 1024
};

/* Where an event's text ends in the buffer. */
struct sink_mark {
	size_t end;
	uint32_t event;
	uint64_t hits;
};

/* Asked whenever the reader holds up the output, and then about ten times a second. */
typedef bool sink_patience(void *context, uint64_t stalled_ns);

struct sink {
	int fd;
	const char *name;
	bool can_stall;     /* a pipe, socket or terminal */
	struct text buffer; /* append whole lines */
	/* 0, or the errno that ended all writing; ETIMEDOUT when `keep_waiting` said no. */
	int failure;
	sink_patience *keep_waiting; /* NULL waits for ever */
	void *context;
	uint64_t waited_ns; /* for the reader, in all */
	struct arena arena;
	VECTOR(struct sink_mark) marks;
	struct sink_mark last_written; /* its `end` is the record's length; 0 if that is unknown */
	const char *closing;           /* see sink_end_opening(), or NULL */
	size_t opening_length;         /* of what is still in the buffer */
	uint64_t *unwritten; /* for each event, the hits whose records did not get out whole */
};

/* The descriptor stays the caller's. */
void sink_init(struct sink *sink, int fd, const char *name, size_t event_count);
void sink_deinit(struct sink *sink);
/*
 * Says that the buffer holds the opening of a document, which `closing` can end after any record.
 * The caller appends that at the end; the sink does so only in a file that has run out of room.
 */
void sink_end_opening(struct sink *sink, const char *closing);
/*
 * Empties the buffer. A file that runs out of room is cut back to its last whole record. After a
 * failure it writes nothing, and only counts.
 */
void sink_flush(struct sink *sink);
/* The error for a write's errno; none if it is 0, or the reader has gone or was not waited for. */
struct error *output_error(int number, const char *name) MUST_CHECK;

/* Says that the lines appended last were one record, of so many hits of `event`. */
static inline void sink_end_record(struct sink *sink, uint32_t event, uint64_t hits)
{
	vector_push(&sink->arena, &sink->marks,
		    (struct sink_mark){sink->buffer.length, event, hits});
	if (sink->buffer.length >= SINK_FLUSH_SIZE)
		sink_flush(sink);
}
