/* A growable string, and the escaping that keeps outside text harmless on a terminal. */
#pragma once

#include <stdarg.h>

#include "base/common.h"

enum {
	TEXT_BLOCK = 48
};

/*
 * A zeroed text is empty. `data` is not terminated; text_string() terminates it. TEXT_BLOCK spare
 * bytes follow its capacity.
 */
struct text {
	char *data;
	size_t length, capacity;
};

void text_deinit(struct text *text);
#define CLEANUP_TEXT __attribute__((cleanup(text_deinit)))

void text_grow(struct text *text, size_t more);

/* Makes room for `more` bytes and gives their place. The caller advances `length`. */
static inline char *text_reserve(struct text *text, size_t more)
{
	if (text->capacity - text->length <= more)
		text_grow(text, more);
	return text->data + text->length;
}

static inline void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
	memcpy(text_reserve(text, length), bytes, length);
	text->length += length;
}

/* Copies whole blocks, which for a short piece is cheaper than a call. `piece` has been added to.
 */
static inline void text_add_text(struct text *text, const struct text *piece)
{
	const size_t length = piece->length;
	const char *from = piece->data;
	char *to = text_reserve(text, length);

	text->length += length;
	memcpy(to, from, TEXT_BLOCK);
	if (__builtin_expect(length > TEXT_BLOCK, false))
		memcpy(to, from, length);
}

static inline void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

static inline void text_add_char(struct text *text, char c)
{
	char *end = text_reserve(text, 1);

	text->length++;
	*end = c;
}

void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
const char *text_string(struct text *text);

/* The length of the well-formed UTF-8 sequence that `bytes` starts with, or 0. */
size_t utf8_decode(const uint8_t *bytes, size_t length, uint32_t *code_point);
/* False for controls, line separators and the marks that reorder a line. */
bool is_printable(uint32_t code_point);
/* Appends `string` with \xNN for each byte that is not part of a printable character. */
void text_add_printable(struct text *text, const char *string, size_t length);
