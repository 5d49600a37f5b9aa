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
	NAME_BLOCK_SIZE = 1 << 20,
	PAGE_BYTES = 4096,
	/* A module's next symbol is taken to be in another allocation if it is this far away. */
	MAX_MODULE_SYMBOL_SIZE = 1 << 20,
};

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

struct parser {
	struct kallsyms *kallsyms;
	size_t capacity;
	char *names, *names_end;    /* free space for them */
	struct symbol by_type[256]; /* what a type's letter says of a symbol */
	const char *module;
	size_t module_length;
	size_t first_of_module; /* of the module being read */
	u64_vector starts;      /* in the module being read, padding included */
	struct arena scratch;
};

static void describe_types(struct symbol by_type[256])
{
	for (int letter = 0; letter < 256; letter++) {
		int type = letter | 0x20;

		by_type[letter] = (struct symbol){
			.kind = type == 't' || type == 'w' ? SYMBOL_CODE : SYMBOL_DATA,
			.is_global = letter != type,
			.is_weak = type == 'w' || type == 'v',
			.is_per_cpu = type == 'a',
		};
	}
}

static inline uint64_t load_word(const char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

/* Eight hex digits at once: letters have bit 6 set, and their low four bits count from 1. */
static inline uint32_t parse_hex8(uint64_t digits)
{
	uint64_t word = __builtin_bswap64(digits);

	word = (word & EACH_BYTE(0x0f)) + 9 * (word >> 6 & EACH_BYTE(1));
	word = (word | word >> 4) & 0x00ff00ff00ff00ff;
	word = (word | word >> 8) & 0x0000ffff0000ffff;
	return (uint32_t)(word | word >> 16);
}

/* Copies a word at a time, and gives the length up to the tab or the newline. */
static inline size_t copy_name(char *to, const char *from)
{
	for (size_t length = 0;; length += sizeof(uint64_t)) {
		uint64_t word = load_word(from + length);
		uint64_t controls = (word - EACH_BYTE(' ')) & ~word & EACH_BYTE(0x80);

		memcpy(to + length, from + length, sizeof(word));
		if (controls)
			return length + (unsigned)__builtin_ctzll(controls) / 8;
	}
}

static uint32_t size_in_module(const u64_vector *sorted, uint64_t address)
{
	size_t next = u64_vector_count_below(sorted, address + 1);

	if (next < sorted->count && sorted->items[next] - address < MAX_MODULE_SYMBOL_SIZE)
		return (uint32_t)(sorted->items[next] - address);
	return PAGE_BYTES - address % PAGE_BYTES;
}

static void finish_module(struct parser *parser, struct symbol *end)
{
	struct symbol *items = parser->kallsyms->table.items;

	u64_vector_sort(&parser->starts);
	for (struct symbol *symbol = items + parser->first_of_module;
	     parser->starts.count && symbol < end; symbol++)
		symbol->size = size_in_module(&parser->starts, symbol->address);
	parser->starts.count = 0;
	parser->first_of_module = (size_t)(end - items);
}

/* The kernel lists its generated code under such names, and may come back to one. */
static const char *intern_module(struct parser *parser, const char *name, size_t length)
{
	static const char *const generated[] = {"bpf", "__builtin__ftrace", "__builtin__kprobes"};

	for (size_t i = 0; i < ARRAY_SIZE(generated); i++) {
		if (strlen(generated[i]) == length && memcmp(name, generated[i], length) == 0)
			return generated[i];
	}
	return arena_strndup(&parser->kallsyms->arena, name, length);
}

/* Takes the "\t[MODULE]" of the symbol being read, and gives the line's newline. */
static __attribute__((noinline)) const char *take_module(struct parser *parser,
							 struct symbol *symbol, const char *tab)
{
	const char *newline = rawmemchr(tab, '\n'), *name = tab + 2;
	size_t length = (size_t)LARGER(newline - 1 - name, 0);

	if (!parser->module || length != parser->module_length ||
	    memcmp(name, parser->module, length) != 0) {
		finish_module(parser, symbol);
		parser->module = intern_module(parser, name, length);
		parser->module_length = length;
	}
	symbol->module = parser->module;
	if (symbol->address)
		vector_push(&parser->scratch, &parser->starts, symbol->address);
	return newline;
}

/* Makes room for whatever `length` bytes of lines may hold. */
static void reserve(struct parser *parser, size_t length)
{
	struct symbol_table *table = &parser->kallsyms->table;

	if (table->count + length / NAME_COLUMN >= parser->capacity) {
		parser->capacity = 2 * parser->capacity + LINE_BUFFER_SIZE;
		table->items = xreallocarray(table->items, parser->capacity, sizeof(*table->items));
	}
	if ((size_t)(parser->names_end - parser->names) < length) {
		parser->names = arena_alloc(&parser->kallsyms->arena, NAME_BLOCK_SIZE, 1);
		parser->names_end = parser->names + NAME_BLOCK_SIZE;
	}
}

/* Ends at `address` the symbols just before `next`, which share one address and have no size yet.
 */
static inline void end_previous(const struct symbol *first, struct symbol *next, uint64_t address)
{
	if (next == first || next[-1].size)
		return;
	const uint64_t start = next[-1].address, size = address - start;

	if (size - 1 >= UINT32_MAX)
		return;
	do
		(--next)->size = (uint32_t)size;
	while (next > first && next[-1].address == start);
}

static void parse_lines(struct parser *parser, const char *line, const char *end)
{
	struct symbol_table *table = &parser->kallsyms->table;
	struct symbol *const first = table->items, *symbol = first + table->count;
	char *name = parser->names;
	uint64_t high_digits = 0, high = 0;

	for (const char *stop; end - line > NAME_COLUMN; line = stop + 1) {
		if (line[TYPE_COLUMN - 1] != ' ' || line[TYPE_COLUMN + 1] != ' ') {
			stop = rawmemchr(line, '\n');
			continue;
		}
		if (load_word(line) != high_digits) {
			high_digits = load_word(line);
			high = (uint64_t)parse_hex8(high_digits) << 32;
		}
		const uint64_t address = high | parse_hex8(load_word(line + 8));
		const size_t length = copy_name(name, line + NAME_COLUMN);

		*symbol = parser->by_type[(uint8_t)line[TYPE_COLUMN]];
		symbol->address = address;
		symbol->name = name;
		stop = line + NAME_COLUMN + length;
		if (*stop == '\n')
			end_previous(first, symbol, address);
		else
			stop = take_module(parser, symbol, stop);
		if (memcmp(name, PADDING_PREFIX, strlen(PADDING_PREFIX)) != 0) {
			name[length] = '\0';
			name += length + 1;
			symbol++;
		}
	}
	table->count = (size_t)(symbol - first);
	parser->names = name;
}

/* Older kernels give per-CPU variables the type A; in newer ones only their place tells. */
static void mark_per_cpu(struct symbol_table *table)
{
	static const char *const names[] = {"__per_cpu_start", "__per_cpu_end"};
	const struct symbol *bounds[ARRAY_SIZE(names)];

	if (table->items[0].is_per_cpu)
		return;
	symbol_table_find_each(table, names, ARRAY_SIZE(names), bounds);
	if (!bounds[0] || !bounds[1])
		return;
	struct symbol *symbol = table->items + (bounds[0] - table->items);

	/* A mark is listed after the variable that shares its address. */
	while (symbol > table->items && symbol->address && symbol[-1].address == symbol->address)
		symbol--;
	for (; symbol < bounds[1]; symbol++)
		symbol->is_per_cpu = true;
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
	describe_types(parser.by_type);
	for (const char *lines; (lines = line_reader_next_lines(&reader, &length));) {
		reserve(&parser, length);
		parse_lines(&parser, lines, lines + length);
	}
	if (kallsyms->table.count) {
		finish_module(&parser, kallsyms->table.items + kallsyms->table.count);
		mark_per_cpu(&kallsyms->table);
	}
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
