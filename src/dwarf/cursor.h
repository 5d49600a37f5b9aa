/*
 * Reads little-endian binary input within bounds. A read past the end gives 0 and leaves the cursor
 * at the end with `failed` set, so a parser checks once after many reads.
 */
#pragma once

#include "base/common.h"

struct bytes {
	const uint8_t *data;
	size_t size;
};

struct byte_cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct byte_cursor cursor_at(struct bytes bytes, uint64_t offset)
{
	if (!bytes.data || offset > bytes.size)
		return (struct byte_cursor){.failed = true};
	return (struct byte_cursor){.at = bytes.data + offset, .end = bytes.data + bytes.size};
}

static inline size_t cursor_left(const struct byte_cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct byte_cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

/* Takes the next `size` bytes. If fewer are left, it fails and gives none. */
static inline struct bytes cursor_bytes(struct byte_cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (size > cursor_left(cursor) || !start) {
		cursor_fail(cursor);
		return (struct bytes){0};
	}
	cursor->at += size;
	return (struct bytes){start, size};
}

/* Reads an unsigned number of `size` bytes, which is at most 8. */
static inline uint64_t cursor_unsigned(struct byte_cursor *cursor, size_t size)
{
	struct bytes bytes = cursor_bytes(cursor, size);
	uint64_t value = 0;

	if (bytes.data)
		memcpy(&value, bytes.data, size);
	return value;
}

static inline uint8_t cursor_byte(struct byte_cursor *cursor)
{
	return (uint8_t)cursor_unsigned(cursor, 1);
}

/* Reads a signed number of `size` bytes, which is from 1 to 8. */
static inline int64_t cursor_signed(struct byte_cursor *cursor, size_t size)
{
	size_t unused = 64 - 8 * size;

	return (int64_t)(cursor_unsigned(cursor, size) << unused) >> unused;
}

static inline uint64_t cursor_leb128(struct byte_cursor *cursor, bool is_signed)
{
	uint64_t value = 0, shift = 0;
	uint8_t byte;

	do {
		byte = cursor_byte(cursor);
		if (shift < 64)
			value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80);
	if (is_signed && shift < 64 && (byte & 0x40))
		value |= UINT64_MAX << shift;
	return value;
}

static inline uint64_t cursor_uleb(struct byte_cursor *cursor)
{
	if (cursor->at < cursor->end && *cursor->at < 0x80)
		return *cursor->at++;
	return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb(struct byte_cursor *cursor)
{
	return (int64_t)cursor_leb128(cursor, true);
}

/* Reads a terminated string. If the terminator is missing, it fails and gives "". */
static inline const char *cursor_string(struct byte_cursor *cursor)
{
	const uint8_t *start = cursor->at;
	const uint8_t *zero = start ? memchr(start, 0, cursor_left(cursor)) : NULL;

	if (!zero) {
		cursor_fail(cursor);
		return "";
	}
	cursor->at = zero + 1;
	return (const char *)start;
}
