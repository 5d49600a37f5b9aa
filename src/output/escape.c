#include "output/escape.h"

#include "output/digits.h"

#define EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/*
 * is_plain() for eight bytes at once. Each term sets the top bit of the bytes of one kind. A borrow
 * or carry can also set that of a neighbour, but only beside a byte that is not plain.
 */
static inline bool is_plain_word(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	uint64_t control = word - EVERY_BYTE(' ');
	uint64_t not_ascii = word | (word + EVERY_BYTE(1));
	uint64_t quote = (word ^ EVERY_BYTE('"')) - EVERY_BYTE(1);
	uint64_t backslash = (word ^ EVERY_BYTE('\\')) - EVERY_BYTE(1);

	return !((control | not_ascii | quote | backslash) & EVERY_BYTE(0x80));
}

/* Copies the bytes up to the first that is not plain, and gives their number. */
static inline __attribute__((always_inline)) size_t copy_plain(char *to, const uint8_t *from,
							       size_t length)
{
	const size_t word = sizeof(uint64_t);
	size_t done = 0;

	if (length >= word) {
		size_t last = length - word;

		for (; done < last && is_plain_word(from + done); done += word)
			memcpy(to + done, from + done, word);
		if (done >= last && is_plain_word(from + last)) {
			memcpy(to + last, from + last, word);
			return length;
		}
	}
	for (; done < length && is_plain(from[done]); done++)
		to[done] = (char)from[done];
	return done;
}

static bool is_utf8(const uint8_t *bytes, size_t length)
{
	uint32_t code_point;

	for (size_t i = 0, size; i < length; i += size) {
		size = utf8_decode(bytes + i, length - i, &code_point);
		if (!size)
			return false;
	}
	return true;
}

static void add_hex_byte(struct text *out, const char *prefix, uint8_t byte)
{
	text_add(out, prefix);
	put_hex_byte(text_reserve(out, 2), byte);
	out->length += 2;
}

/* Appends the character that `bytes` starts with, and gives its size. */
static size_t add_character(struct text *out, enum syntax syntax, bool escape_twice,
			    const uint8_t *bytes, size_t length)
{
	uint32_t code_point;
	size_t size = utf8_decode(bytes, length, &code_point);

	if (!size) {
		add_hex_byte(out, escape_twice ? "\\\\x" : "\\x", bytes[0]);
		return 1;
	}
	if (code_point == '"') {
		text_add(out, "\\\"");
	} else if (code_point == '\\') {
		text_add(out, escape_twice ? "\\\\\\\\" : "\\\\");
	} else if (code_point == '\n') {
		text_add(out, "\\n");
	} else if (is_printable(code_point)) {
		text_add_bytes(out, bytes, size);
	} else if (syntax == SYNTAX_JSON) {
		/* All that is not printable lies below U+10000. */
		add_hex_byte(out, "\\u", (uint8_t)(code_point >> 8));
		add_hex_byte(out, "", (uint8_t)code_point);
	} else {
		for (size_t i = 0; i < size; i++)
			add_hex_byte(out, "\\x", bytes[i]);
	}
	return size;
}

static __attribute__((noinline)) bool add_rest(struct text *out, enum syntax syntax,
					       const uint8_t *bytes, size_t length)
{
	bool escape_twice = syntax == SYNTAX_JSON && !is_utf8(bytes, length);

	for (size_t done = 0; done < length;) {
		done += add_character(out, syntax, escape_twice, bytes + done, length - done);
		size_t plain =
			copy_plain(text_reserve(out, length - done), bytes + done, length - done);

		out->length += plain;
		done += plain;
	}
	return escape_twice;
}

bool add_escaped(struct text *out, enum syntax syntax, const void *bytes, size_t length)
{
	size_t plain = copy_plain(text_reserve(out, length), bytes, length);

	out->length += plain;
	return plain < length &&
	       add_rest(out, syntax, (const uint8_t *)bytes + plain, length - plain);
}

bool add_quoted(struct text *out, enum syntax syntax, const void *bytes, size_t length)
{
	char *quote = text_reserve(out, length + 2);
	size_t plain = copy_plain(quote + 1, bytes, length);

	quote[0] = quote[1 + plain] = '"';
	if (plain == length) {
		out->length += length + 2;
		return false;
	}
	out->length += 1 + plain;
	bool escaped_twice = add_rest(out, syntax, (const uint8_t *)bytes + plain, length - plain);

	text_add_char(out, '"');
	return escaped_twice;
}

void add_json_string(struct text *out, const char *string)
{
	if (string)
		add_quoted(out, SYNTAX_JSON, string, strlen(string));
	else
		text_add(out, "null");
}

void add_json_member(struct text *out, const char *key, const char *string)
{
	text_add(out, ",\"");
	text_add(out, key);
	text_add(out, "\":");
	add_json_string(out, string);
}

void add_json_member_if_set(struct text *out, const char *key, const char *string)
{
	if (string)
		add_json_member(out, key, string);
}

void add_name(struct text *out, const char *name)
{
	text_add_printable(out, name, strlen(name));
}

size_t count_columns(const char *bytes, size_t length)
{
	size_t columns = 0;

	for (size_t i = 0; i < length; i++)
		columns += (bytes[i] & 0xc0) != 0x80;
	return columns;
}
