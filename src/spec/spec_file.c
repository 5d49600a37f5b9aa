#include "spec/spec_file.h"

#include "spec/parser.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static struct error *check_encoding(const char *name, const char *bytes, size_t length)
{
	const char *zero = memchr(bytes, 0, length);

	if (length >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2) ||
			    (length >= 4 && !bytes[0] != !bytes[1] && !bytes[2] != !bytes[3])))
		return error_hint(error_usage("%s is in UTF-16 or UTF-32", name),
				  "save it as UTF-8, or convert it with iconv");
	if (zero)
		return error_hint(
			error_usage("%s has a NUL byte at offset %td", name, zero - bytes),
			"a file of specs is text, with one spec a line");
	return NULL;
}

/* A comment starts with a "#" that begins a word, outside quotes and brackets. */
static size_t length_before_comment(const char *line, size_t length)
{
	bool starts_word = true;

	for (size_t at = 0; at < length; at++) {
		char c = line[at];

		if (c == '#' && starts_word)
			return at;
		starts_word = is_space(c);
		if (c == '\\' && at + 1 < length && line[at + 1] != '"') {
			at++;
		} else if (is_one_of(c, "\"'(")) {
			size_t end = at + 1;

			while (end < length && line[end] != (c == '(' ? ')' : c))
				end += line[end] == '\\' ? 2 : 1;
			if (end < length && (c != '(' || memchr(line + at, '#', end - at)))
				at = end;
		}
	}
	return length;
}

static struct error *add_line(struct arena *arena, const char *name, const char *line,
			      size_t length, uint32_t number, spec_line_vector *lines)
{
	/* Files that were joined have a mark at the start of each part. */
	if (length >= 3 && !memcmp(line, BYTE_ORDER_MARK, 3)) {
		line += 3;
		length -= 3;
	}
	if (length > SPEC_MAX_LENGTH)
		return error_usage("%s:%u: the line is longer than the limit of %d bytes", name,
				   number, SPEC_MAX_LENGTH);
	length = length_before_comment(line, length);
	for (; length && is_space(*line); length--)
		line++;
	while (length && is_space(line[length - 1]))
		length--;
	if (length)
		vector_push(arena, lines,
			    (struct spec_line){arena_strndup(arena, line, length), number});
	return NULL;
}

struct error *spec_file_split(struct arena *arena, const char *name, const char *bytes,
			      size_t length, spec_line_vector *lines)
{
	size_t count_before = lines->count;
	uint32_t number = 1;

	if (length)
		TRY(check_encoding(name, bytes, length));
	for (size_t start = 0, end; start < length; start = end + 1) {
		for (end = start; end < length && !is_one_of(bytes[end], "\r\n");)
			end++;
		TRY(add_line(arena, name, bytes + start, end - start, number++, lines));
		if (lines->count - count_before > SPEC_FILE_MAX_SPECS)
			return error_usage("%s has more specs than the limit of %d", name,
					   SPEC_FILE_MAX_SPECS);
		end += end + 1 < length && bytes[end] == '\r' && bytes[end + 1] == '\n';
	}
	if (lines->count == count_before)
		return error_hint(error_usage("%s holds no spec", name),
				  "write one spec a line, such as: vfs_read count");
	return NULL;
}
