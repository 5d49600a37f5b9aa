#include "elf/thread_storage.h"

#include "arch/architecture.h"
#include "elf/binary_state.h"

static const Elf64_Phdr *segment_of_type(const struct binary *binary, uint32_t type)
{
	for (size_t i = 0; i < binary->state->segment_count; i++) {
		if (binary->state->segments[i].p_type == type)
			return &binary->state->segments[i];
	}
	return NULL;
}

/* The byte at an offset in the file's own block or, with a name, a variable of another file. */
struct wanted {
	uint64_t offset;
	const char *import;
};

/* The symbol of a relocation, if it stands for what is wanted; else NULL. */
static const Elf64_Sym *symbol_holding(const struct binary *binary, const Elf64_Shdr *header,
				       const Elf64_Rela *entry, struct wanted wanted)
{
	const uint64_t index = ELF64_R_SYM(entry->r_info);
	const Elf64_Shdr *table = header->sh_link < binary->state->header_count
					  ? &binary->state->headers[header->sh_link]
					  : NULL;
	size_t count = 0, names_size = 0;
	const Elf64_Sym *symbols =
		table ? binary_entries(binary, table, sizeof(*symbols), &count) : NULL;

	if (!symbols || index >= count || (symbols[index].st_shndx == SHN_UNDEF) != !!wanted.import)
		return NULL;

	const Elf64_Sym *symbol = &symbols[index];

	if (!wanted.import)
		return wanted.offset - symbol->st_value < symbol->st_size ? symbol : NULL;

	const char *names = binary_strings(binary, table->sh_link, &names_size);

	return names && symbol->st_name < names_size &&
			       equals(names + symbol->st_name, wanted.import)
		       ? symbol
		       : NULL;
}

/* None if the section at that index is of another type. */
static const Elf64_Rela *relocations_in(const struct binary *binary, size_t index, size_t *count)
{
	const Elf64_Shdr *header = &binary->state->headers[index];
	const Elf64_Rela *entries =
		header->sh_type == SHT_RELA
			? binary_entries(binary, header, sizeof(*entries), count)
			: NULL;

	*count = entries ? *count : 0;
	return entries;
}

/* A relocation with no symbol is for the library's own block. */
static bool find_slot_of_type(const struct binary *binary, uint32_t type, struct wanted wanted,
			      struct thread_place *out)
{
	for (size_t i = 1; i < binary->state->header_count; i++) {
		const Elf64_Shdr *header = &binary->state->headers[i];
		size_t count;
		const Elf64_Rela *entries = relocations_in(binary, i, &count);

		for (const Elf64_Rela *entry = entries; entry && entry < entries + count; entry++) {
			const Elf64_Sym *symbol =
				out->has_symbol && ELF64_R_TYPE(entry->r_info) == type
					? symbol_holding(binary, header, entry, wanted)
					: NULL;

			if (out->has_symbol ? !symbol : entry->r_info != type)
				continue;
			out->slot = entry->r_offset;
			out->offset = wanted.offset - (symbol ? symbol->st_value : 0) -
				      (uint64_t)entry->r_addend;
			return true;
		}
	}
	return false;
}

/* A variable's own slot goes first, since it may lead to another file's variable of that name. */
static bool find_slot(const struct binary *binary, struct wanted wanted, struct thread_place *out)
{
	const struct elf_facts *facts = &binary->architecture->elf;
	const uint32_t types[] = {[SLOT_DISTANCE] = facts->thread,
				  [SLOT_DESCRIPTOR] = facts->thread_descriptor,
				  [SLOT_MODULE] = facts->thread_module};

	for (size_t i = 0; i < (wanted.import ? 1 : 2) * ARRAY_SIZE(types); i++) {
		out->kind = (enum thread_slot)(i % ARRAY_SIZE(types));
		out->has_symbol = i < ARRAY_SIZE(types);
		if (find_slot_of_type(binary, types[out->kind], wanted, out))
			return true;
	}
	return false;
}

bool binary_thread_offset(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	const Elf64_Phdr *storage = segment_of_type(binary, PT_TLS);

	if (!storage || address - storage->p_vaddr >= storage->p_memsz)
		return false;
	*offset = address - storage->p_vaddr;
	return true;
}

bool binary_thread_starts_set(struct binary *binary, uint64_t offset)
{
	const Elf64_Phdr *storage = segment_of_type(binary, PT_TLS);
	size_t size = 0;
	const uint8_t *first = storage && offset < storage->p_filesz
				       ? binary_bytes_at(binary, storage->p_vaddr + offset, &size)
				       : NULL;

	return first && size && *first;
}

/*
 * A program's own block ends just below the thread pointer, or follows a header there, and keeps
 * its alignment.
 */
bool binary_thread_place(const struct binary *binary, uint64_t offset, struct thread_place *out)
{
	const Elf64_Phdr *storage = segment_of_type(binary, PT_TLS);

	if (!storage || !binary->sections.count || offset >= storage->p_memsz)
		return false;
	if (binary_is_library(binary))
		return find_slot(binary, (struct wanted){.offset = offset}, out);

	const uint64_t header = binary->architecture->elf.thread_header_size;
	const uint64_t mask = LARGER(storage->p_align, 1) - 1;

	*out = (struct thread_place){
		.offset = header ? header + ((storage->p_vaddr - header) & mask)
				 : -(storage->p_memsz +
				     ((-storage->p_vaddr - storage->p_memsz) & mask))};
	out->offset += offset;
	return true;
}

bool binary_thread_import(const struct binary *binary, const char *name, struct thread_place *out)
{
	return find_slot(binary, (struct wanted){.import = name}, out);
}

/* The relocation of a slot for a static variable, which has no symbol; or NULL. */
static const Elf64_Rela *own_relocation_at(const struct binary *binary, uint64_t slot)
{
	for (size_t i = 1; i < binary->state->header_count; i++) {
		size_t count;
		const Elf64_Rela *entries = relocations_in(binary, i, &count);

		for (size_t j = 0; j < count; j++) {
			if (entries[j].r_offset == slot && !ELF64_R_SYM(entries[j].r_info))
				return &entries[j];
		}
	}
	return NULL;
}

bool binary_thread_offset_of_use(struct binary *binary, const struct thread_use *use,
				 uint64_t *offset)
{
	const struct elf_facts *facts = &binary->architecture->elf;
	const struct section *section = use->slot ? binary_section_at(binary, use->slot) : NULL;
	const Elf64_Rela *entry = section && starts_with(section->name, ".got")
					  ? own_relocation_at(binary, use->slot)
					  : NULL;
	struct thread_place block;
	size_t size = 0;

	if (!use->slot) {
		if (binary_is_library(binary) || !binary_thread_place(binary, 0, &block))
			return false;
		*offset = use->offset - block.offset;
		return true;
	}
	if (entry &&
	    (entry->r_info == facts->thread || entry->r_info == facts->thread_descriptor)) {
		*offset = use->offset + (uint64_t)entry->r_addend;
		return true;
	}

	const uint8_t *in_block = entry && entry->r_info == facts->thread_module
					  ? binary_bytes_at(binary, use->slot + WORD_SIZE, &size)
					  : NULL;

	if (!in_block || size < sizeof(*offset))
		return false;
	memcpy(offset, in_block, sizeof(*offset));
	*offset += use->offset;
	return true;
}

static void list_symbols(struct arena *arena, const struct binary *file, uint32_t type,
			 thread_symbol_vector *symbols)
{
	const Elf64_Shdr *header = file ? binary_header_of_type(file, type) : NULL;
	size_t count = 0, names_size = 0;
	const Elf64_Sym *entries =
		header ? binary_entries(file, header, sizeof(*entries), &count) : NULL;
	const char *names = entries ? binary_strings(file, header->sh_link, &names_size) : NULL;
	const char *source = "";
	CLEANUP_ARENA struct arena scratch = {0};
	string_vector sources = {0};

	for (const Elf64_Sym *entry = entries; names && entry < entries + count; entry++) {
		if (entry->st_name >= names_size)
			continue;
		if (ELF64_ST_TYPE(entry->st_info) == STT_FILE)
			source = *vector_push(&scratch, &sources, basename(names + entry->st_name));
		if (ELF64_ST_TYPE(entry->st_info) == STT_TLS && entry->st_shndx != SHN_UNDEF)
			vector_push(
				arena, symbols,
				(struct thread_symbol){
					names + entry->st_name,
					ELF64_ST_BIND(entry->st_info) == STB_LOCAL ? source : NULL,
					entry->st_value, entry->st_size});
	}
	/* Files in different folders may have one name, which then says nothing. */
	vector_for_each(symbol, symbols) {
		size_t namesakes = 0;

		for (size_t i = 0; symbol->source && i < sources.count; i++)
			namesakes += equals(sources.items[i], symbol->source);
		if (namesakes > 1 && *symbol->source)
			symbol->source = "/";
	}
}

const thread_symbol_vector *binary_thread_symbols(struct binary *binary)
{
	thread_symbol_vector **symbols = &binary->state->thread_symbols[binary->debug != NULL];

	if (*symbols)
		return *symbols;
	*symbols = arena_alloc(&binary->arena, 1, sizeof(**symbols));
	if (segment_of_type(binary, PT_TLS)) {
		list_symbols(&binary->arena, binary, SHT_DYNSYM, *symbols);
		list_symbols(&binary->arena,
			     binary_header_of_type(binary, SHT_SYMTAB) ? binary : binary->debug,
			     SHT_SYMTAB, *symbols);
	}
	return *symbols;
}

bool binary_thread_variable(struct binary *binary, const char *name, bool may_be_static,
			    uint64_t *offset)
{
	size_t places = 0;

	vector_for_each(symbol, binary_thread_symbols(binary)) {
		if (!equals(symbol->name, name) ||
		    (!may_be_static && symbol->source && *symbol->source))
			continue;
		places += !places || *offset != symbol->offset;
		*offset = symbol->offset;
		if (!symbol->source)
			return true;
	}
	return places == 1;
}
