#include "base/text.h"

#include <stdio.h>

#include "base/memory.h"

void text_deinit(struct text *text)
{
	free(text->data);
	*text = (struct text){0};
}

void text_grow(struct text *text, size_t more)
{
	text->capacity = LARGER(2 * text->capacity, text->length + more + 64);
	text->data = xreallocarray(text->data, text->capacity + TEXT_BLOCK, 1);
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
	va_list again;
	char *end = text_reserve(text, 1);
	size_t room = text->capacity - text->length;

	va_copy(again, arguments);
	int length = vsnprintf(end, room, format, arguments);

	if (length > 0 && (size_t)length >= room)
		vsnprintf(text_reserve(text, (size_t)length), (size_t)length + 1, format, again);
	va_end(again);
	text->length += (size_t)LARGER(length, 0);
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(text, format, arguments);
	va_end(arguments);
}

const char *text_string(struct text *text)
{
	*text_reserve(text, 0) = '\0';
	return text->data;
}

size_t utf8_decode(const uint8_t *bytes, size_t length, uint32_t *code_point)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	uint8_t lead = bytes[0];

	*code_point = lead;
	if (lead < 0x80)
		return 1;
	size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	uint32_t code = lead & (0x7fU >> size);

	if (lead < 0xc0 || lead > 0xf4 || size > length)
		return 0;
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	if (code < smallest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*code_point = code;
	return size;
}

bool is_printable(uint32_t code_point)
{
	if (code_point < 0xa0)
		return code_point >= 0x20 && code_point < 0x7f;
	return code_point != 0x061c && code_point != 0x200e && code_point != 0x200f &&
	       !(code_point >= 0x2028 && code_point <= 0x202e) &&
	       !(code_point >= 0x2066 && code_point <= 0x2069);
}

void text_add_printable(struct text *text, const char *string, size_t length)
{
	const uint8_t *bytes = (const uint8_t *)string;

	for (size_t i = 0; i < length;) {
		uint32_t code_point;
		size_t size = utf8_decode(bytes + i, length - i, &code_point);

		if (size && is_printable(code_point)) {
			text_add_bytes(text, bytes + i, size);
			i += size;
		} else {
			text_printf(text, "\\x%02x", bytes[i++]);
		}
	}
}
