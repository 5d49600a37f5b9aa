#include "kernel/module_files.h"

#include "base/clock.h"
#include "elf/binary.h"
#include "kernel/line_reader.h"

enum {
	/* The likeliest modules are always opened, the others only while there is time. */
	MODULES_ALWAYS_OPENED = 8,
	SEARCH_MILLISECONDS = 300,
	SHORTEST_WORD = 3,
};

struct module_file {
	const char *path, *name;
	size_t likeness;
};

typedef VECTOR(struct module_file) module_file_vector;

/* depmod lists exported symbols as "alias symbol:NAME MODULE". */
static const char *find_export(struct arena *arena, const char *folder, const char *function)
{
	const char *start = arena_printf(arena, "alias symbol:%s ", function);
	CLEANUP_LINE_READER struct line_reader reader;
	size_t length;

	line_reader_init(&reader, arena_printf(arena, "%s/modules.symbols", folder));
	for (const char *line; (line = line_reader_next(&reader, &length));) {
		if (starts_with(line, start))
			return module_name_normalize(arena, line + strlen(start));
	}
	return NULL;
}

/* Functions tend to carry the words of their module's name: nf_ct_get in nf_conntrack. */
static size_t likeness(const char *module, const char *function)
{
	size_t shared = 0, score = 0;

	function += strspn(function, "_");
	while (module[shared] && module[shared] == function[shared])
		shared++;
	if (!module[shared] || shared >= SHORTEST_WORD)
		score = module[shared] ? shared : 4 * shared;
	for (const char *word = module; *word; word += strspn(word, "_")) {
		size_t length = strcspn(word, "_");

		if (length >= SHORTEST_WORD && memmem(function, strlen(function), word, length))
			score += length;
		word += length;
	}
	return score;
}

static int compare_likeness(const void *a, const void *b)
{
	const struct module_file *first = a, *second = b;

	if (first->likeness != second->likeness)
		return COMPARE(second->likeness, first->likeness);
	return strcmp(first->name, second->name);
}

/* A line of a list starts with a module's path, at whose end this cuts it. */
static const char *name_in_line(struct arena *arena, char *line)
{
	line[strcspn(line, ":")] = '\0';
	const char *file = basename(line);

	return module_name_normalize(arena, arena_strndup(arena, file, strcspn(file, ".")));
}

void module_files_list(struct arena *arena, const char *folder, const char *list,
		       string_vector *names)
{
	CLEANUP_LINE_READER struct line_reader reader;
	size_t length;

	line_reader_init(&reader, arena_printf(arena, "%s/%s", folder, list));
	for (char *line; (line = line_reader_next(&reader, &length));)
		vector_push(arena, names, name_in_line(arena, line));
}

static void list_modules(struct arena *arena, const char *folder, const char *function,
			 module_file_vector *files)
{
	CLEANUP_LINE_READER struct line_reader reader;
	size_t length;

	line_reader_init(&reader, arena_printf(arena, "%s/modules.dep", folder));
	for (char *line; (line = line_reader_next(&reader, &length));) {
		const char *name = name_in_line(arena, line);

		vector_push(arena, files,
			    (struct module_file){arena_printf(arena, "%s/%s", folder, line), name,
						 likeness(name, function)});
	}
	vector_sort(files, compare_likeness);
}

static bool defines(const char *path, const char *function)
{
	CLEANUP_ARENA struct arena arena = {0};
	struct binary *binary;
	struct symbol_table *table;
	symbol_vector found = {0};
	bool is_defined = false;
	CLEANUP_ERROR struct error *error = binary_open(path, &binary);

	if (!error)
		error = binary_symbols(binary, &table);
	if (!error)
		symbol_table_find_stem(table, function, &arena, &found);
	vector_for_each(symbol, &found)
		is_defined |=
			(*symbol)->kind == SYMBOL_CODE && starts_with((*symbol)->name, function);
	binary_close(binary);
	return is_defined;
}

const char *module_files_find_function(struct arena *arena, const char *folder,
				       const char *function)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const uint64_t deadline = clock_now_ns() + SEARCH_MILLISECONDS * NS_PER_MILLISECOND;
	const char *name = find_export(&scratch, folder, function);
	module_file_vector files = {0};

	if (!name)
		list_modules(&scratch, folder, function, &files);
	for (size_t i = 0; i < files.count && !name; i++) {
		bool is_likely = i < MODULES_ALWAYS_OPENED && files.items[i].likeness;

		if (!is_likely && clock_now_ns() > deadline)
			break;
		if (defines(files.items[i].path, function))
			name = files.items[i].name;
	}
	return name ? arena_strdup(arena, name) : NULL;
}

const char *module_name_normalize(struct arena *arena, const char *name)
{
	char *copy = arena_strdup(arena, name);

	for (char *dash = copy; (dash = strchr(dash, '-'));)
		*dash = '_';
	return copy;
}
