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

/* The defined symbol of a relocation, if it holds the byte at that offset in the block; else NULL.
 */
static const Elf64_Sym *symbol_holding(const struct binary *binary, const Elf64_Shdr *header,
				       const Elf64_Rela *entry, uint64_t offset)
{
	const uint64_t index = ELF64_R_SYM(entry->r_info);
	size_t count = 0;
	const Elf64_Sym *symbols =
		header->sh_link < binary->state->header_count
			? binary_entries(binary, &binary->state->headers[header->sh_link],
					 sizeof(*symbols), &count)
			: NULL;

	return symbols && index < count && symbols[index].st_shndx != SHN_UNDEF &&
			       offset - symbols[index].st_value < symbols[index].st_size
		       ? &symbols[index]
		       : NULL;
}

/* A relocation with no symbol is for the library's own block. */
static bool find_slot_of_type(const struct binary *binary, uint32_t type, uint64_t offset,
			      struct thread_place *out)
{
	for (size_t i = 1; type && i < binary->state->header_count; i++) {
		const Elf64_Shdr *header = &binary->state->headers[i];
		size_t count = 0;
		const Elf64_Rela *entries =
			header->sh_type == SHT_RELA
				? binary_entries(binary, header, sizeof(*entries), &count)
				: NULL;

		for (const Elf64_Rela *entry = entries; entry && entry < entries + count; entry++) {
			const Elf64_Sym *symbol =
				out->has_symbol && ELF64_R_TYPE(entry->r_info) == type
					? symbol_holding(binary, header, entry, offset)
					: NULL;

			if (out->has_symbol ? !symbol : entry->r_info != type)
				continue;
			out->slot = entry->r_offset;
			out->offset = offset - (symbol ? symbol->st_value : 0) -
				      (uint64_t)entry->r_addend;
			return true;
		}
	}
	return false;
}

/* A variable's own slot goes first, since it may lead to another file's variable of that name. */
static bool find_slot(const struct binary *binary, uint64_t offset, struct thread_place *out)
{
	const struct elf_facts *facts = &binary->architecture->elf;
	const uint32_t types[] = {[SLOT_DISTANCE] = facts->thread,
				  [SLOT_DESCRIPTOR] = facts->thread_descriptor,
				  [SLOT_MODULE] = facts->thread_module};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(types); i++) {
		out->kind = (enum thread_slot)(i % ARRAY_SIZE(types));
		out->has_symbol = i < ARRAY_SIZE(types);
		if (find_slot_of_type(binary, types[out->kind], offset, out))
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
		return find_slot(binary, offset, out);

	const uint64_t header = binary->architecture->elf.thread_header_size;
	const uint64_t mask = LARGER(storage->p_align, 1) - 1;

	*out = (struct thread_place){
		.offset = header ? header + ((storage->p_vaddr - header) & mask)
				 : -(storage->p_memsz +
				     ((-storage->p_vaddr - storage->p_memsz) & mask))};
	out->offset += offset;
	return true;
}

/* Gives how many places the name has in a table of symbols, among those of `source` unless NULL. */
static size_t count_places(const struct binary *file, uint32_t type, const char *source,
			   const char *name, uint64_t *offset)
{
	const Elf64_Shdr *header = file ? binary_header_of_type(file, type) : NULL;
	size_t count = 0, names_size = 0, places = 0;
	const Elf64_Sym *entries =
		header ? binary_entries(file, header, sizeof(*entries), &count) : NULL;
	const char *names = entries ? binary_strings(file, header->sh_link, &names_size) : NULL;

	bool is_in_source = !source;

	for (size_t i = 0; names && i < count; i++) {
		const Elf64_Sym *entry = &entries[i];

		if (source && ELF64_ST_TYPE(entry->st_info) == STT_FILE)
			is_in_source = entry->st_name < names_size &&
				       equals(basename(names + entry->st_name), basename(source));
		if (!is_in_source || (source && ELF64_ST_BIND(entry->st_info) != STB_LOCAL) ||
		    ELF64_ST_TYPE(entry->st_info) != STT_TLS || entry->st_shndx == SHN_UNDEF ||
		    entry->st_name >= names_size || !equals(names + entry->st_name, name))
			continue;
		places += !places || *offset != entry->st_value;
		*offset = entry->st_value;
	}
	return places;
}

bool binary_thread_variable(const struct binary *binary, const char *source, const char *name,
			    uint64_t *offset)
{
	return (count_places(binary, SHT_DYNSYM, source, name, offset) ?: count_places(binary, SHT_SYMTAB, source, name, offset)
		?: count_places(binary->debug, SHT_SYMTAB, source, name, offset)) == 1;
}
