/* A line is "ADDRESS TYPE NAME", then a tab and "[MODULE]" for a module's symbol. */
#include "kernel/kallsyms.h"

#include <endian.h>

#include "kernel/line_reader.h"

enum {
	TYPE_COLUMN = 17,
	NAME_COLUMN = 19,
};

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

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

static void parse_lines(struct symbol_builder *builder, const char *line, const char *end)
{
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
		const size_t length = copy_name(builder->name, line + NAME_COLUMN);

		stop = line + NAME_COLUMN + length;
		if (*stop == '\n') {
			symbol_builder_reach(builder, address);
		} else {
			builder->name[length] = '\0';
			/* An assembler's own labels have a control character, which has ended the
			 * name. */
			if (*stop != '\t' || is_mapping_symbol(builder->name)) {
				stop = rawmemchr(stop, '\n');
				continue;
			}

			const char *module = stop + strlen("\t[");

			stop = rawmemchr(stop, '\n');
			symbol_builder_reach_in(builder, address, module,
						(size_t)LARGER(stop - 1 - module, 0));
		}
		if (memcmp(builder->name, PADDING_PREFIX, strlen(PADDING_PREFIX)) != 0) {
			builder->name[length] = '\0';
			symbol_builder_add(builder, address, line[TYPE_COLUMN], length + 1);
		}
	}
}

struct error *kallsyms_read(struct kallsyms *kallsyms, const char *path)
{
	CLEANUP_LINE_READER struct line_reader reader;
	struct symbol_builder builder;
	size_t length;

	line_reader_init(&reader, path);
	symbol_builder_init(&builder, kallsyms);
	for (const char *lines; (lines = line_reader_next_lines(&reader, &length));) {
		symbol_builder_reserve(&builder, length);
		parse_lines(&builder, lines, lines + length);
	}
	symbol_builder_finish(&builder);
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

bool kallsyms_parse_name(char *text, uint64_t address, struct symbol *found)
{
	char *rest = strchr(text, '+');

	if (!rest)
		return false;
	*rest = '\0';
	*found = (struct symbol){.name = text, .address = address - strtoull(rest + 1, &rest, 16)};
	if (*rest != '/')
		return false;
	found->size = (uint32_t)strtoul(rest + 1, &rest, 16);
	if (starts_with(rest, " [")) {
		rest += strlen(" [");
		rest[strcspn(rest, " ]")] = '\0';
		found->module = rest;
	}
	return true;
}
