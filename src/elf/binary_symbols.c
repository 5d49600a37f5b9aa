/* A binary's symbols, and the references that a module makes through them. */
#include "arch/architecture.h"
#include "base/log.h"
#include "base/table.h"
#include "elf/binary.h"
#include "elf/binary_state.h"
#include "elf/go_functions.h"

enum {
	VERSION_HIDDEN = 0x8000, /* in an entry of .gnu.version: not the default version */
	VERSION_INDEX = 0x7fff,
};

/* A .symtab or a .dynsym. */
struct symbol_section {
	const struct binary *file;
	const Elf64_Sym *entries;
	size_t count;
	const char *names;
	size_t names_size;
	const uint32_t *large_indexes; /* for files with over 65,000 sections; may be NULL */
	size_t per_cpu_index;
	size_t data_index;          /* of .data, which some kernels mark as executable */
	struct symbol by_info[256]; /* what an entry's st_info says of a symbol among code */
};

static struct symbol describe_info(unsigned info)
{
	const unsigned type = ELF64_ST_TYPE(info), bind = ELF64_ST_BIND(info);

	return (struct symbol){
		.kind = type == STT_GNU_IFUNC ? SYMBOL_IFUNC
			: type == STT_OBJECT  ? SYMBOL_DATA
					      : SYMBOL_CODE,
		.is_global = bind != STB_LOCAL,
		.is_weak = bind == STB_WEAK,
		.is_label = type == STT_NOTYPE,
	};
}

/*
 * Reads the header of .symtab or .dynsym. A file that lacks the section gives one with no entries.
 */
static struct error *symbol_section_init(struct symbol_section *section, const struct binary *file,
					 uint32_t type)
{
	const Elf64_Shdr *header = binary_header_of_type(file, type);
	const Elf64_Shdr *indexes = binary_header_of_type(file, SHT_SYMTAB_SHNDX);
	size_t count;

	*section = (struct symbol_section){.file = file};
	if (!header)
		return NULL;
	section->entries = binary_entries(file, header, sizeof(Elf64_Sym), &section->count);
	section->names = binary_strings(file, header->sh_link, &section->names_size);
	if (!section->entries || !section->names)
		return binary_corrupt(file, "its symbol table cannot be read");
	if (indexes && type == SHT_SYMTAB) {
		section->large_indexes = binary_entries(file, indexes, sizeof(uint32_t), &count);
		if (count < section->count)
			return binary_corrupt(file, "its symbols' section numbers are cut short");
	}
	for (unsigned info = 0; info < ARRAY_SIZE(section->by_info); info++)
		section->by_info[info] = describe_info(info);
	vector_for_each(loaded, &file->sections) {
		if (equals(loaded->name, ".data..percpu"))
			section->per_cpu_index = loaded->index;
		if (equals(loaded->name, ".data"))
			section->data_index = loaded->index;
	}
	return NULL;
}

/* The index of the loaded section that defines symbol `i`, or 0. */
static inline size_t section_index_of(const struct symbol_section *section, size_t i)
{
	const struct binary_state *state = section->file->state;
	size_t index = section->entries[i].st_shndx;

	if (index >= SHN_LORESERVE)
		index = index == SHN_XINDEX && section->large_indexes ? section->large_indexes[i]
								      : 0;
	if (index >= state->header_count ||
	    (state->headers[index].sh_flags & (SHF_ALLOC | SHF_TLS)) != SHF_ALLOC)
		return 0;
	return index;
}

static uint64_t address_of(const struct symbol_section *section, size_t i, size_t section_index)
{
	const struct binary *file = section->file;

	return section->entries[i].st_value +
	       (file->is_relocatable ? file->state->addresses[section_index] : 0);
}

static inline bool is_padding(const struct symbol_section *section, size_t name)
{
	return name + strlen(PADDING_PREFIX) < section->names_size &&
	       memcmp(section->names + name, PADDING_PREFIX, strlen(PADDING_PREFIX)) == 0;
}

/* Converts entry `i` of the section to a symbol. False if it names no code or data. */
static inline __attribute__((always_inline)) bool convert(const struct symbol_section *section,
							  size_t i, struct symbol *symbol)
{
	const Elf64_Sym *entry = &section->entries[i];

	if (is_padding(section, entry->st_name) || !section->names[entry->st_name] ||
	    is_mapping_symbol(section->names + entry->st_name))
		return false;
	const size_t section_index = section_index_of(section, i);
	const uint64_t size = entry->st_size;

	if (!section_index || ELF64_ST_TYPE(entry->st_info) == STT_SECTION)
		return false;
	*symbol = section->by_info[entry->st_info];
	symbol->address = address_of(section, i, section_index);
	symbol->name = section->names + entry->st_name;
	symbol->size = (uint32_t)SMALLER(size, UINT32_MAX);
	if (!(section->file->state->headers[section_index].sh_flags & SHF_EXECINSTR) ||
	    (section_index == section->data_index && symbol->is_label))
		symbol->kind = SYMBOL_DATA;
	if (size)
		symbol->is_label = false;
	if (section_index == section->per_cpu_index)
		symbol->is_per_cpu = true;
	return true;
}

static struct error *bad_name(const struct symbol_section *section)
{
	return binary_corrupt(section->file, "a symbol's name lies outside its table");
}

/* Fills `versions`, by index, with the names of those that the file defines. */
static void read_version_names(const struct binary *file, struct arena *arena,
			       struct table *versions)
{
	const Elf64_Shdr *header = binary_header_of_type(file, SHT_GNU_verdef);
	size_t size, names_size;
	const uint8_t *bytes = header ? binary_entries(file, header, 1, &size) : NULL;
	const char *names = bytes ? binary_strings(file, header->sh_link, &names_size) : NULL;
	Elf64_Verdef version;
	Elf64_Verdaux first;

	for (size_t at = 0; names && at + sizeof(version) <= size; at += version.vd_next) {
		memcpy(&version, bytes + at, sizeof(version));
		if (at + version.vd_aux + sizeof(first) > size)
			return;
		memcpy(&first, bytes + at + version.vd_aux, sizeof(first));
		if (!(version.vd_flags & VER_FLG_BASE) && first.vda_name < names_size)
			*table_slot(arena, versions, &version.vd_ndx, sizeof(version.vd_ndx)) =
				(void *)(names + first.vda_name);
		if (!version.vd_next)
			return;
	}
}

/* What makes two entries one symbol: the address, and the name without its version. */
static void set_identity(struct text *key, const struct symbol *symbol)
{
	key->length = 0;
	text_add_bytes(key, &symbol->address, sizeof(symbol->address));
	text_add_bytes(key, symbol->name, strcspn(symbol->name, "@"));
}

struct table_builder {
	struct binary *binary;
	struct symbol_table table;
	struct arena scratch;
	struct table dynamic; /* the identities of the symbols from .dynsym */
	struct text key;
};

static struct error *add_dynamic(struct table_builder *builder,
				 const struct symbol_section *section)
{
	const Elf64_Shdr *header = binary_header_of_type(section->file, SHT_GNU_versym);
	size_t count = 0;
	const uint16_t *numbers =
		header ? binary_entries(section->file, header, sizeof(*numbers), &count) : NULL;
	struct table versions = {0};

	read_version_names(section->file, &builder->scratch, &versions);
	for (size_t i = 1; i < section->count; i++) {
		struct symbol *symbol = &builder->table.items[builder->table.count];

		if (section->entries[i].st_name >= section->names_size)
			return bad_name(section);
		if (!convert(section, i, symbol))
			continue;
		uint16_t number = numbers && i < count ? numbers[i] : 0;
		uint16_t index = number & VERSION_INDEX;
		const char *version = table_get(&versions, &index, sizeof(index));

		if (version)
			symbol->name = arena_printf(&builder->binary->arena, "%s%s%s", symbol->name,
						    number & VERSION_HIDDEN ? "@" : "@@", version);
		set_identity(&builder->key, symbol);
		*table_slot(&builder->scratch, &builder->dynamic, builder->key.data,
			    builder->key.length) = symbol;
		builder->table.count++;
	}
	return NULL;
}

static struct error *add_static(struct table_builder *builder, const struct symbol_section *section)
{
	struct symbol *symbol = &builder->table.items[builder->table.count];

	for (size_t i = 1; i < section->count; i++) {
		if (section->entries[i].st_name >= section->names_size)
			return bad_name(section);
		if (!convert(section, i, symbol))
			continue;
		if (builder->dynamic.count) {
			set_identity(&builder->key, symbol);
			if (table_get(&builder->dynamic, builder->key.data, builder->key.length))
				continue;
		}
		symbol++;
	}
	builder->table.count = (size_t)(symbol - builder->table.items);
	return NULL;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE((*(struct symbol *const *)a)->address,
		       (*(struct symbol *const *)b)->address);
}

/* Cuts short at `address` the last of the sorted symbols that start before it, with its aliases. */
static void end_at(struct symbol *const *sorted, size_t count, uint64_t address)
{
	size_t at = 0;

	for (size_t step = count; step > 1; step -= step / 2)
		at += sorted[at + step / 2]->address < address ? step / 2 : 0;
	uint64_t start = sorted[at]->address;

	if (start >= address || address - start >= sorted[at]->size)
		return;
	for (at++; at > 0 && sorted[at - 1]->address == start; at--)
		sorted[at - 1]->size = (uint32_t)(address - start);
}

/* Code written in assembly may have no size: it runs to the next symbol, or its section's end. */
static void measure_sizeless_code(struct table_builder *builder)
{
	const struct symbol_table *table = &builder->table;
	VECTOR(struct symbol *) sizeless = {0};

	for (struct symbol *symbol = table->items; symbol < table->items + table->count; symbol++) {
		if (symbol->size || symbol->kind == SYMBOL_DATA)
			continue;
		const struct section *section = binary_section_at(builder->binary, symbol->address);

		if (section && section->is_code) {
			symbol->size = (uint32_t)SMALLER(
				section->address + section->size - symbol->address, UINT32_MAX);
			vector_push(&builder->scratch, &sizeless, symbol);
		}
	}
	vector_sort(&sizeless, compare_addresses);
	for (size_t i = 0; sizeless.count && i < table->count; i++) {
		if (table->items[i].kind != SYMBOL_DATA)
			end_at(sizeless.items, sizeless.count, table->items[i].address);
	}
}

/* Damaged MiniDebugInfo must not keep the dynamic symbols from use. */
static const struct binary *file_with_symbols(struct binary *binary)
{
	if (binary->debug && binary_header_of_type(binary->debug, SHT_SYMTAB))
		return binary->debug;
	if (binary_header_of_type(binary, SHT_SYMTAB))
		return binary;

	CLEANUP_ERROR struct error *error = binary_open_embedded(binary);

	if (error)
		log_warning("%s", error->message);
	return binary->state->embedded ?: binary;
}

static struct error *build_table(struct table_builder *builder)
{
	struct binary *binary = builder->binary;
	struct symbol_section dynamic, all;
	go_function_vector go = {0};

	TRY(symbol_section_init(&dynamic, binary, SHT_DYNSYM));
	TRY(symbol_section_init(&all, file_with_symbols(binary), SHT_SYMTAB));
	if (!all.count)
		go_functions_read(binary, &builder->scratch, &go);
	builder->table.items =
		xreallocarray(NULL, dynamic.count + all.count + go.count, sizeof(struct symbol));
	TRY(add_dynamic(builder, &dynamic));
	TRY(add_static(builder, &all));
	vector_for_each(function, &go) {
		set_identity(&builder->key, function);
		if (!table_get(&builder->dynamic, builder->key.data, builder->key.length))
			builder->table.items[builder->table.count++] = *function;
	}
	measure_sizeless_code(builder);
	return NULL;
}

struct error *binary_symbols(struct binary *binary, struct symbol_table **out)
{
	struct symbol_table *table = &binary->state->symbols[binary->debug != NULL];
	struct table_builder builder = {.binary = binary};
	struct error *error;

	*out = table;
	if (table->items)
		return NULL;
	error = build_table(&builder);
	if (error)
		free(builder.table.items);
	else
		*table = builder.table;
	arena_deinit(&builder.scratch);
	text_deinit(&builder.key);
	return error;
}

static void add_references(const struct symbol_section *symbols, const Elf64_Shdr *header,
			   struct arena *arena, reference_vector *found)
{
	size_t count;
	const Elf64_Rela *entries = binary_entries(symbols->file, header, sizeof(*entries), &count);

	for (size_t i = 0; entries && i < count; i++) {
		size_t symbol = ELF64_R_SYM(entries[i].r_info);
		size_t section_index =
			symbol < symbols->count ? section_index_of(symbols, symbol) : 0;

		if (section_index)
			vector_push(arena, found,
				    (struct reference){entries[i].r_offset,
						       address_of(symbols, symbol, section_index) +
							       (uint64_t)entries[i].r_addend});
	}
}

void binary_references(struct binary *binary, const char *section, struct arena *arena,
		       reference_vector *found)
{
	binary = binary_code_file(binary) ?: binary;
	const struct binary_state *state = binary->state;
	struct symbol_section symbols;
	CLEANUP_ERROR struct error *error = symbol_section_init(&symbols, binary, SHT_SYMTAB);

	for (size_t i = 1; !error && i < state->header_count; i++) {
		const Elf64_Shdr *header = &state->headers[i];

		if (header->sh_type == SHT_RELA && header->sh_info < state->header_count &&
		    equals(state->section_names + state->headers[header->sh_info].sh_name, section))
			add_references(&symbols, header, arena, found);
	}
}

bool binary_is_library(const struct binary *binary)
{
	const Elf64_Shdr *header = binary_header_of_type(binary, SHT_DYNAMIC);
	size_t count;
	const Elf64_Dyn *tags =
		header ? binary_entries(binary, header, sizeof(*tags), &count) : NULL;

	for (size_t i = 0; tags && i < count; i++)
		if (tags[i].d_tag == DT_FLAGS_1 && tags[i].d_un.d_val & DF_1_PIE)
			return false;
	return tags && ((const Elf64_Ehdr *)binary->state->image)->e_type == ET_DYN;
}

/* Fills `slots`, by the index of each dynamic symbol. */
static void find_slots(const struct symbol_section *symbols, uint64_t *slots)
{
	const struct binary_state *state = symbols->file->state;

	for (size_t i = 1; i < state->header_count; i++) {
		const Elf64_Shdr *header = &state->headers[i];
		size_t count;

		if (header->sh_type != SHT_RELA || !(header->sh_flags & SHF_ALLOC))
			continue;
		const Elf64_Rela *entries =
			binary_entries(symbols->file, header, sizeof(*entries), &count);

		for (size_t j = 0; entries && j < count; j++)
			if (ELF64_R_TYPE(entries[j].r_info) ==
				    symbols->file->architecture->elf.got &&
			    ELF64_R_SYM(entries[j].r_info) < symbols->count)
				slots[ELF64_R_SYM(entries[j].r_info)] = entries[j].r_offset;
	}
}

static void read_shared_variables(struct binary *binary)
{
	struct binary_state *state = binary->state;
	struct symbol_section symbols;
	CLEANUP_ARENA struct arena scratch = {0};
	CLEANUP_ERROR struct error *error = symbol_section_init(&symbols, binary, SHT_DYNSYM);
	struct symbol symbol;

	state->has_shared_variables = true;
	if (error || !binary_is_library(binary))
		return;
	uint64_t *slots = arena_alloc(&scratch, symbols.count, sizeof(*slots));

	find_slots(&symbols, slots);
	for (size_t i = 1; i < symbols.count; i++)
		if (symbols.entries[i].st_name < symbols.names_size &&
		    convert(&symbols, i, &symbol) && symbol.kind == SYMBOL_DATA)
			vector_push(&binary->arena, &state->shared_variables,
				    (struct shared_variable){
					    symbol.name, symbol.address, symbol.size, slots[i],
					    state->headers[section_index_of(&symbols, i)].sh_flags &
						    SHF_WRITE});
}

const struct shared_variable *binary_shared_variable(struct binary *binary, uint64_t address)
{
	const struct shared_variable *found = NULL;

	if (!binary->state->has_shared_variables)
		read_shared_variables(binary);
	vector_for_each(variable, &binary->state->shared_variables)
		if (address - variable->address < variable->size && (!found || !found->slot))
			found = variable;
	return found;
}

const struct symbol *binary_symbol_at(struct binary *binary, uint64_t address)
{
	struct symbol_table *symbols = NULL;

	error_destroy(binary_symbols(binary, &symbols));
	return symbols ? symbol_table_at(symbols, address) : NULL;
}
