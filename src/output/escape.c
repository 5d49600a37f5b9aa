#include "output/escape.h"

#include "output/digits.h"

typedef int8_t sixteen_bytes __attribute__((vector_size(16)));
typedef uint64_t two_words __attribute__((vector_size(16)));

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Copies the words at two offsets, which may overlap. Gives whether all their bytes are plain. */
static inline bool copy_plain_words(char *to, const uint8_t *from, size_t first, size_t second)
{
	uint64_t low, high;

	memcpy(&low, from + first, sizeof(low));
	memcpy(&high, from + second, sizeof(high));
	memcpy(to + first, &low, sizeof(low));
	memcpy(to + second, &high, sizeof(high));

	sixteen_bytes bytes = (sixteen_bytes)(two_words){low, high};
	two_words others =
		(two_words)((bytes < ' ') | (bytes == 0x7f) | (bytes == '"') | (bytes == '\\'));

	return !(others[0] | others[1]);
}

/* Copies some of the plain bytes at the start, and gives their number: all, if there are enough. */
static inline size_t copy_plain_quickly(char *to, const uint8_t *from, size_t length)
{
	const size_t word = sizeof(uint64_t);
	size_t done = 0;

	if (length < word)
		return 0;
	for (; length - done > 2 * word; done += 2 * word) {
		if (!copy_plain_words(to, from, done, done + word))
			return done;
	}
	return copy_plain_words(to, from, SMALLER(done, length - word), length - word) ? length
										       : done;
}

/* Copies the bytes up to the first that is not plain, and gives their number. */
static size_t copy_plain(char *to, const uint8_t *from, size_t length)
{
	size_t done = copy_plain_quickly(to, from, length);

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

static __attribute__((noinline)) bool add_quoted_slowly(struct text *out, enum syntax syntax,
							const void *bytes, size_t length)
{
	text_add_char(out, '"');

	bool escaped_twice = add_escaped(out, syntax, bytes, length);

	text_add_char(out, '"');
	return escaped_twice;
}

bool add_quoted(struct text *out, enum syntax syntax, const void *bytes, size_t length)
{
	if (out->capacity - out->length <= length + 2)
		return add_quoted_slowly(out, syntax, bytes, length);

	char *quote = out->data + out->length;

	if (copy_plain_quickly(quote + 1, bytes, length) != length)
		return add_quoted_slowly(out, syntax, bytes, length);
	out->length += length + 2;
	quote[0] = quote[1 + length] = '"';
	return false;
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
