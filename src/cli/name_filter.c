#include "cli/name_filter.h"

#include <fnmatch.h>

enum {
	MAX_FILTER_LENGTH = 4096 /* which bounds the depth of recursion too */
};

struct name_filter {
	char sign; /* '|', '&', '!', or 0 for a glob */
	const char *glob;
	const struct name_filter *left, *right;
};

struct name_filter_reader {
	struct arena *arena;
	const char *text, *at;
};

static char peek(struct name_filter_reader *reader)
{
	reader->at += strspn(reader->at, " \t");
	return *reader->at;
}

static struct error *expected(const struct name_filter_reader *reader, const char *what)
{
	return error_at(error_usage("the filter needs %s here", what), reader->text,
			(struct span){(uint32_t)(reader->at - reader->text), 1});
}

/* Operators mean nothing inside [...] or after a backslash. */
static size_t glob_length(const char *text)
{
	const char *end = text;

	for (; *end && !strchr("!&|() \t", *end); end++) {
		if (*end == '\\' && end[1])
			end++;
		else if (*end == '[')
			end = strchr(end, ']') ?: end;
	}
	return (size_t)(end - text);
}

static struct error *read_chain(struct name_filter_reader *reader, char sign,
				const struct name_filter **out);

static struct error *read_term(struct name_filter_reader *reader, const struct name_filter **out)
{
	char first = peek(reader);
	size_t length = glob_length(reader->at);

	if (first == '!') {
		reader->at++;
		TRY(read_term(reader, out));
		*out = arena_new(reader->arena, struct name_filter, .sign = '!', .left = *out);
	} else if (first == '(') {
		reader->at++;
		TRY(read_chain(reader, '|', out));
		if (peek(reader) != ')')
			return expected(reader, "')'");
		reader->at++;
	} else if (length) {
		*out = arena_new(reader->arena, struct name_filter,
				 .glob = arena_strndup(reader->arena, reader->at, length));
		reader->at += length;
	} else {
		return expected(reader, "a glob");
	}
	return NULL;
}

static struct error *read_chain(struct name_filter_reader *reader, char sign,
				const struct name_filter **out)
{
	const struct name_filter *rest = NULL;

	TRY(sign == '|' ? read_chain(reader, '&', out) : read_term(reader, out));
	if (peek(reader) != sign)
		return NULL;
	reader->at++;
	TRY(read_chain(reader, sign, &rest));
	*out = arena_new(reader->arena, struct name_filter, sign, NULL, *out, rest);
	return NULL;
}

struct error *name_filter_parse(struct arena *arena, const char *text,
				const struct name_filter **out)
{
	struct name_filter_reader reader = {arena, text, text};

	*out = NULL;
	if (!text)
		return NULL;
	if (strlen(text) > MAX_FILTER_LENGTH)
		return error_usage("the filter is longer than the limit of %d bytes",
				   MAX_FILTER_LENGTH);
	TRY(read_chain(&reader, '|', out));
	return peek(&reader) ? expected(&reader, "'&', '|' or its end") : NULL;
}

static bool glob_takes(const char *glob, const char *name)
{
	const char *colon = strchr(name, ':');

	return fnmatch(glob, name, 0) == 0 ||
	       (colon && colon[1] != ':' && fnmatch(glob, colon + 1, 0) == 0);
}

bool name_filter_takes(const struct name_filter *filter, const char *name)
{
	if (!filter)
		return true;
	if (filter->glob)
		return glob_takes(filter->glob, name);
	bool left = name_filter_takes(filter->left, name);

	if (filter->sign == '!')
		return !left;
	if (filter->sign == '&')
		return left && name_filter_takes(filter->right, name);
	return left || name_filter_takes(filter->right, name);
}

/* A parenthesis further on is left to the glob: it may belong to a C++ name. */
bool is_name_filter(const char *text)
{
	const char *end = text + glob_length(text);

	end += strspn(end, " \t");
	return *text == '!' || *text == '(' || *end == '&' || *end == '|';
}
