#include "elf/go_functions.h"

#include "base/table.h"
#include "elf/binary.h"
#include "elf/binary_state.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum {
	/* Where a function's record has its name, its frame sizes, and its kind and flags in each
	 * version. */
	NAME_AT = 4,
	FRAME_SIZES_AT = 16,
	KIND_AT_1_18 = 36,
	KIND_AT_1_20 = 40,
	FLAG_ASSEMBLY = 4,
	MODULE_TEXT_AT = 176,
};

/* The offsets are from its own start. */
struct go_header {
	uint32_t magic;
	uint8_t padding[2], instruction_size, pointer_size;
	uint64_t function_count, file_count, text_start;
	uint64_t names, units, files, values, functions;
};

struct go_entry {
	uint32_t code;   /* from `text_start` */
	uint32_t record; /* from `functions` */
};

struct go_traits {
	uint8_t kind; /* 0 for most functions, and the highest for a wrapper */
	uint8_t flags;
};

struct go_table {
	const uint8_t *bytes;
	size_t size;
	struct go_header header;
};

static bool read_at(const struct go_table *table, uint64_t base, uint64_t offset, void *out,
		    size_t size)
{
	if (base > table->size || offset > table->size - base || size > table->size - base - offset)
		return false;
	memcpy(out, table->bytes + base + offset, size);
	return true;
}

uint64_t go_pointer_at(struct binary *binary, uint64_t address)
{
	size_t size = 0;
	const uint8_t *bytes = binary_bytes_at(binary, address, &size);
	uint64_t word = 0;

	if (bytes && size >= sizeof(word))
		memcpy(&word, bytes, sizeof(word));
	if (word)
		return word;

	const Elf64_Shdr *header = binary_header_of_type(binary, SHT_RELA);
	size_t count = 0;
	const Elf64_Rela *entries =
		header ? binary_entries(binary, header, sizeof(*entries), &count) : NULL;

	for (size_t i = 0; entries && i < count; i++) {
		if (entries[i].r_offset == address && !ELF64_R_SYM(entries[i].r_info))
			return (uint64_t)entries[i].r_addend;
	}
	return 0;
}

/* From Go 1.26 only the run time's record of the module has it, after a pointer to the table. */
static uint64_t text_start_of_module(struct binary *binary, uint64_t table)
{
	vector_for_each(section, &binary->sections) {
		if (equals(section->name, ".go.module") &&
		    go_pointer_at(binary, section->address) == table)
			return go_pointer_at(binary, section->address + MODULE_TEXT_AT);
	}
	return 0;
}

static bool open_table(struct binary *binary, struct go_table *table)
{
	struct go_header *header = &table->header;

	vector_for_each(section, &binary->sections) {
		if (!ends_with(section->name, ".gopclntab"))
			continue;
		table->bytes = binary_bytes_at(binary, section->address, &table->size);
		if (!table->bytes || !read_at(table, 0, 0, header, sizeof(*header)))
			return false;
		header->text_start =
			go_pointer_at(binary,
				      section->address + offsetof(struct go_header, text_start))
				?: text_start_of_module(binary, section->address);
		return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
		       header->pointer_size == sizeof(uint64_t) && header->text_start &&
		       header->function_count < table->size / sizeof(struct go_entry);
	}
	return false;
}

static bool read_function(const struct go_table *table, uint64_t index, struct symbol *symbol,
			  struct go_traits *traits)
{
	const struct go_header *header = &table->header;
	const uint64_t kind_at = header->magic == MAGIC_1_18 ? KIND_AT_1_18 : KIND_AT_1_20;
	struct go_entry entries[2] = {0}; /* the table ends with one for the end of the code */
	uint32_t name = 0;
	char first;

	if (!read_at(table, header->functions, index * sizeof(*entries), entries,
		     sizeof(entries[0]) + sizeof(uint32_t)) ||
	    !read_at(table, header->functions, (uint64_t)entries->record + NAME_AT, &name,
		     sizeof(name)) ||
	    !read_at(table, header->functions, entries->record + kind_at, traits,
		     sizeof(*traits)) ||
	    !read_at(table, header->names, name, &first, 1) || entries[1].code < entries[0].code)
		return false;
	*symbol = (struct symbol){.address = header->text_start + entries[0].code,
				  .name = (const char *)table->bytes + header->names + name,
				  .size = entries[1].code - entries[0].code,
				  .kind = SYMBOL_CODE,
				  .is_global = true};
	return memchr(symbol->name, 0, table->size - header->names - name);
}

/*
 * The table gives a function and its wrapper for the other convention one name. Assembly takes its
 * arguments on the stack, and so does the wrapper of a function that is written in Go.
 */
static void mark_conventions(struct binary *binary, struct arena *arena,
			     go_function_vector *functions, const struct go_traits *traits)
{
	bool *is_on_stack = arena_alloc(arena, functions->count, sizeof(*is_on_stack));
	struct table by_name = {0};

	for (size_t i = 0; i < functions->count; i++) {
		void **slot = table_slot_string(arena, &by_name, functions->items[i].name);
		const size_t twin = *slot ? (size_t)((struct symbol *)*slot - functions->items) : i;

		*slot = &functions->items[i];
		is_on_stack[i] = traits[i].flags & FLAG_ASSEMBLY;
		if (!is_on_stack[i] && !is_on_stack[twin] && traits[i].kind != traits[twin].kind)
			is_on_stack[traits[i].kind > traits[twin].kind ? i : twin] = true;
	}
	for (size_t i = 0; i < functions->count; i++) {
		if (is_on_stack[i])
			functions->items[i].name =
				arena_printf(&binary->arena, "%s.abi0", functions->items[i].name);
	}
}

void go_functions_read(struct binary *binary, struct arena *arena, go_function_vector *out)
{
	go_function_vector functions = {0};
	struct go_table table = {0};

	if (!open_table(binary, &table))
		return;

	struct go_traits *traits = arena_alloc(arena, table.header.function_count, sizeof(*traits));

	for (uint64_t i = 0; i < table.header.function_count; i++) {
		struct symbol symbol;
		const struct section *section =
			read_function(&table, i, &symbol, &traits[functions.count])
				? binary_section_at(binary, symbol.address)
				: NULL;

		if (!section || !section->is_code)
			return;
		if (*symbol.name && symbol.size)
			vector_push(arena, &functions, symbol);
	}
	mark_conventions(binary, arena, &functions, traits);
	*out = functions;
}

const struct go_table *go_table_open(struct binary *binary)
{
	struct go_table *table = arena_alloc(&binary->arena, 1, sizeof(*table));

	return open_table(binary, table) ? table : NULL;
}

static bool find_entry(const struct go_table *table, uint64_t code, struct go_entry *entry)
{
	uint64_t low = 0, high = table->header.function_count;

	while (high - low > 1) {
		const uint64_t middle = low + (high - low) / 2;

		if (!read_at(table, table->header.functions, middle * sizeof(*entry), entry,
			     sizeof(*entry)))
			return false;
		*(entry->code <= code ? &low : &high) = middle;
	}
	return read_at(table, table->header.functions, low * sizeof(*entry), entry,
		       sizeof(*entry)) &&
	       entry->code <= code;
}

/* Gives 0 past the table's end. */
static uint32_t take_varint(const struct go_table *table, uint64_t *offset)
{
	uint32_t number = 0;
	uint8_t byte = 0x80;

	for (int shift = 0; shift < 32 && byte & 0x80; shift += 7) {
		if (!read_at(table, table->header.values, (*offset)++, &byte, 1))
			return 0;
		number |= (uint32_t)(byte & 0x7f) << shift;
	}
	return number;
}

/* The sizes are pairs: a change of the size, which starts at -1, and how much code has the new one.
 */
bool go_frame_size(const struct go_table *table, uint64_t address, uint32_t *size)
{
	const uint64_t wanted = address - table->header.text_start;
	struct go_entry entry;
	uint32_t start = 0;

	if (!find_entry(table, wanted, &entry) ||
	    !read_at(table, table->header.functions, (uint64_t)entry.record + FRAME_SIZES_AT,
		     &start, sizeof(start)) ||
	    !start)
		return false;
	*size = UINT32_MAX;
	for (uint64_t offset = start, code = entry.code; code <= wanted;) {
		const uint32_t change = take_varint(table, &offset);

		if (!change)
			return false;
		*size += change & 1 ? ~(change >> 1) : change >> 1;
		code += (uint64_t)take_varint(table, &offset) * table->header.instruction_size;
	}
	return true;
}
