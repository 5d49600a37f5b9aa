#include "kernel/debug_lists.h"

#include "base/text.h"

static const char *listed_name(struct text *text, const char *name, const char *module)
{
	if (!module)
		return name;
	text_printf(text, "%s [%s]", name, module);
	return text_string(text);
}

/* A line is "0xSTART-0xEND", a tab, and the name. */
void blacklist_read(struct blacklist *list, struct arena *arena, const char *path)
{
	CLEANUP_LINE_READER struct line_reader reader;
	size_t length;

	line_reader_init(&reader, path);
	for (char *line, *rest; (line = line_reader_next(&reader, &length));) {
		struct blacklist_range range = {.start = strtoull(line, &rest, 16)};

		if (*rest != '-')
			continue;
		range.end = strtoull(rest + 1, &rest, 16);
		if (range.start)
			vector_push(arena, &list->ranges, range);
		*table_slot_string(arena, &list->names, rest + strspn(rest, "\t ")) = list;
	}
}

bool blacklist_has_address(const struct blacklist *list, uint64_t address)
{
	vector_for_each(range, &list->ranges) {
		if (address - range->start < range->end - range->start)
			return true;
	}
	return false;
}

bool blacklist_has_name(const struct blacklist *list, const char *name, const char *module)
{
	CLEANUP_TEXT struct text text = {0};

	return table_get_string(&list->names, listed_name(&text, name, module)) != NULL;
}

void ftrace_list_init(struct ftrace_list *list, struct arena *arena, const char *path)
{
	list->arena = arena;
	list->functions = (struct table){0};
	list->last = NULL;
	line_reader_init(&list->reader, path);
}

void ftrace_list_deinit(struct ftrace_list *list)
{
	line_reader_deinit(&list->reader);
}

static void add_line(struct ftrace_list *list, const char *line, size_t length)
{
	static const char stray[] = "__ftrace_invalid_address___";

	if (!starts_with(line, stray)) {
		void **function = table_slot(list->arena, &list->functions, line, length);

		if (!*function)
			*function = arena_new(list->arena, struct ftrace_function, 0);
		list->last = *function;
	} else if (list->last) {
		uint64_t offset = strtoull(line + strlen(stray), NULL, 10);

		if (!list->last->stray_offset || offset < list->last->stray_offset)
			list->last->stray_offset = offset;
	}
}

const struct ftrace_function *ftrace_list_find(struct ftrace_list *list, const char *name,
					       const char *module)
{
	CLEANUP_TEXT struct text text = {0};
	const char *wanted = listed_name(&text, name, module);
	const struct ftrace_function *found = table_get_string(&list->functions, wanted);
	size_t length;

	for (const char *line; !found && (line = line_reader_next(&list->reader, &length));) {
		add_line(list, line, length);
		if (equals(line, wanted))
			found = list->last;
	}
	return found;
}

bool ftrace_list_is_whole(const struct ftrace_list *list)
{
	return !list->reader.error && list->functions.count;
}
