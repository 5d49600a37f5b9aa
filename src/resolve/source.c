#include "resolve/source.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"

enum {
	LARGEST_SOURCE = 64 * 1024 * 1024
};

/* Under -s the file may be anywhere along its path, so leading folders are dropped in turn. */
static const char *find_source(struct resolver *resolver, const struct code_point *point)
{
	const struct resolver_options *options = &resolver->options;
	struct arena *arena = &resolver->arena;
	const char *built = point->file[0] == '/' || !point->directory
				    ? point->file
				    : arena_printf(arena, "%s/%s", point->directory, point->file);

	for (const char *tail = built; options->source_directory && tail;
	     tail = strchr(tail + 1, '/')) {
		const char *path = arena_printf(arena, "%s/%s", options->source_directory, tail);

		if (is_regular_file(path))
			return path;
	}
	if (options->symfs && is_regular_file(arena_printf(arena, "%s/%s", options->symfs, built)))
		return arena_printf(arena, "%s/%s", options->symfs, built);
	return is_regular_file(built) ? built : NULL;
}

void source_read(struct resolver *resolver, const struct code_point *point, string_vector *lines)
{
	const char *path = point->file ? find_source(resolver, point) : NULL;
	CLEANUP_TEXT struct text text = {0};

	*lines = (string_vector){0};
	if (!path)
		return;
	CLEANUP_ERROR struct error *error = file_read(path, LARGEST_SOURCE, &text);

	if (error) {
		log_warning("%s", error->message);
		return;
	}
	for (size_t start = 0; start < text.length;) {
		const char *newline = memchr(text.data + start, '\n', text.length - start);
		size_t end = newline ? (size_t)(newline - text.data) : text.length;
		size_t length = end - start - (end > start && text.data[end - 1] == '\r');

		vector_push(&resolver->arena, lines,
			    arena_strndup(&resolver->arena, text.data + start, length));
		start = end + 1;
	}
}

static const char *without_spaces(const char *string, struct text *out)
{
	for (; *string; string++)
		if (!isspace((unsigned char)*string))
			text_add_char(out, *string);
	return text_string(out);
}

bool source_line_matches(const char *line, const char *pattern)
{
	CLEANUP_TEXT struct text packed_line = {0};
	CLEANUP_TEXT struct text packed_pattern = {0};

	return fnmatch(without_spaces(pattern, &packed_pattern), without_spaces(line, &packed_line),
		       0) == 0;
}
