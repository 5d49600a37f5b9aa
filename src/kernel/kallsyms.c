/*
 * A line is "ADDRESS TYPE NAME", then a tab and "[MODULE]" for a module's symbol. The kernel's own
 * symbols come first, in address order; then each module's, in no order. There are no sizes: like
 * the kernel, we take the distance to the next symbol. Every run pays for some 150,000 lines, so
 * the work on each is kept small.
 */
#include "kernel/kallsyms.h"

#include <endian.h>
#include <errno.h>

#include "kernel/line_reader.h"

enum {
	TYPE_COLUMN = 17,
	NAME_COLUMN = 19,
	NAME_BLOCK_SIZE = 256 * 1024,
	PAGE_BYTES = 4096,
	/* A module's next symbol is taken to be in another allocation if it is this far away. */
	MAX_MODULE_SYMBOL_SIZE = 1 << 20,
};

struct parser {
	struct kallsyms *kallsyms;
	size_t capacity;
	char *names; /* free space for them */
	size_t names_left;
	const char *module;
	size_t first_of_module; /* of the module being read, or of the kernel itself */
	size_t first_unsized;   /* among the kernel's own */
	u64_vector starts;      /* in the module being read, padding included */
	struct arena scratch;
	bool is_per_cpu;
};

/* Eight hex digits at once: letters have bit 6 set, and their low four bits count from 1. */
static uint32_t parse_hex8(const char *digits)
{
	uint64_t word;

	memcpy(&word, digits, sizeof(word));
	word = be64toh(word);
	word = (word & 0x0f0f0f0f0f0f0f0f) + 9 * (word >> 6 & 0x0101010101010101);
	word = (word | word >> 4) & 0x00ff00ff00ff00ff;
	word = (word | word >> 8) & 0x0000ffff0000ffff;
	return (uint32_t)(word | word >> 16);
}

static const char *keep_name(struct parser *parser, const char *name, size_t size)
{
	if (size > parser->names_left) {
		parser->names = arena_alloc(&parser->kallsyms->arena, NAME_BLOCK_SIZE, 1);
		parser->names_left = NAME_BLOCK_SIZE;
	}
	char *copy = memcpy(parser->names, name, size);

	parser->names += size;
	parser->names_left -= size;
	return copy;
}

static uint32_t size_in_module(const u64_vector *sorted, uint64_t address)
{
	size_t next = u64_vector_count_below(sorted, address + 1);

	if (next < sorted->count && sorted->items[next] - address < MAX_MODULE_SYMBOL_SIZE)
		return (uint32_t)(sorted->items[next] - address);
	return PAGE_BYTES - address % PAGE_BYTES;
}

static void finish_module(struct parser *parser)
{
	struct symbol_table *table = &parser->kallsyms->table;

	u64_vector_sort(&parser->starts);
	for (size_t i = parser->first_of_module; parser->module && i < table->count; i++) {
		if (table->items[i].address)
			table->items[i].size =
				size_in_module(&parser->starts, table->items[i].address);
	}
	parser->starts.count = 0;
	parser->first_of_module = table->count;
}

/* The kernel lists its generated code under such names, and may come back to one. */
static const char *intern_module(struct parser *parser, const char *name)
{
	static const char *const generated[] = {"bpf", "__builtin__ftrace", "__builtin__kprobes"};

	for (size_t i = 0; i < ARRAY_SIZE(generated); i++) {
		if (equals(name, generated[i]))
			return generated[i];
	}
	return arena_strdup(&parser->kallsyms->arena, name);
}

/* Takes the module off the end of a line, and gives the length of the rest. */
static size_t take_module(struct parser *parser, char *line, size_t length)
{
	char *tab = memchr(line + NAME_COLUMN, '\t', length - NAME_COLUMN);

	if (!tab || tab[1] != '[')
		return length;
	*tab = line[length - 1] = '\0';
	if (!parser->module || !equals(parser->module, tab + 2)) {
		finish_module(parser);
		parser->module = intern_module(parser, tab + 2);
	}
	return (size_t)(tab - line);
}

/* Ends the kernel's own symbols that are waiting for a higher address. */
static void end_previous(struct parser *parser, uint64_t address)
{
	struct symbol_table *table = &parser->kallsyms->table;

	if (parser->first_unsized == table->count)
		return;
	uint64_t size = address - table->items[parser->first_unsized].address;

	for (; size && parser->first_unsized < table->count; parser->first_unsized++)
		table->items[parser->first_unsized].size = size > UINT32_MAX ? 0 : (uint32_t)size;
}

static void parse_line(struct parser *parser, char *line, size_t length)
{
	struct symbol_table *table = &parser->kallsyms->table;
	uint64_t address = (uint64_t)parse_hex8(line) << 32 | parse_hex8(line + 8);
	const char *name = line + NAME_COLUMN;
	const int type = line[TYPE_COLUMN] | 0x20;

	if (line[length - 1] == ']')
		length = take_module(parser, line, length);
	if (!parser->module)
		end_previous(parser, address);
	else if (address)
		vector_push(&parser->scratch, &parser->starts, address);
	if (symbol_is_padding(name))
		return;
	bool is_code = type == 't' || type == 'w';

	/* Older kernels give per-CPU variables the type A, newer ones only their place. */
	if (!is_code && name[0] == '_' && name[1] == '_' && name[2] == 'p' && !parser->module)
		parser->is_per_cpu = equals(name, "__per_cpu_start") ||
				     (parser->is_per_cpu && !equals(name, "__per_cpu_end"));
	if (table->count == parser->capacity) {
		parser->capacity = 2 * parser->capacity + 4096;
		table->items = xreallocarray(table->items, parser->capacity, sizeof(*table->items));
	}
	table->items[table->count++] = (struct symbol){
		.address = address,
		.name = keep_name(parser, name, length - NAME_COLUMN + 1),
		.module = parser->module,
		.kind = is_code ? SYMBOL_CODE : SYMBOL_DATA,
		.is_global = line[TYPE_COLUMN] != type,
		.is_weak = type == 'w' || type == 'v',
		.is_per_cpu = !is_code && (type == 'a' || parser->is_per_cpu),
	};
}

static bool hides_addresses(const struct symbol_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		if (table->items[i].kind == SYMBOL_CODE)
			return table->items[i].address == 0;
	}
	return true;
}

struct error *kallsyms_read(struct kallsyms *kallsyms, const char *path)
{
	CLEANUP_LINE_READER struct line_reader reader;
	struct parser parser = {.kallsyms = kallsyms};
	size_t length;

	line_reader_init(&reader, path);
	for (char *line; (line = line_reader_next(&reader, &length));) {
		if (length > NAME_COLUMN && line[TYPE_COLUMN - 1] == ' ' &&
		    line[TYPE_COLUMN + 1] == ' ')
			parse_line(&parser, line, length);
	}
	finish_module(&parser);
	arena_deinit(&parser.scratch);
	kallsyms->hides_addresses = hides_addresses(&kallsyms->table);
	if (reader.error)
		return error_hint(
			error_system(reader.error, "cannot read kernel symbols from %s", path),
			"that takes a mounted /proc and a kernel with CONFIG_KALLSYMS");
	if (!kallsyms->table.count)
		return error_hint(error_new("%s lists no kernel symbols", path),
				  "a container may be masking it; run in a privileged one");
	return NULL;
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	symbol_table_deinit(&kallsyms->table);
	free(kallsyms->table.items);
	arena_deinit(&kallsyms->arena);
	*kallsyms = (struct kallsyms){0};
}
