#include "dwarf/relocate.h"

#include <gelf.h>

#include "arch/architecture.h"

#define NOWHERE (UINT64_C(1) << 62)

struct relocator {
	const struct architecture *architecture;
	uint64_t *bases; /* the address of each section */
	size_t section_count;
	uint8_t *contents;
	size_t size;
};

/* A debug file has the sections of its module under the same numbers. */
static void find_bases(struct relocator *relocator, const struct binary *module, Elf *elf)
{
	relocator->bases = xcalloc(relocator->section_count + 1, sizeof(*relocator->bases));
	for (size_t i = 0; i < relocator->section_count; i++) {
		GElf_Shdr header;

		if (!i || !gelf_getshdr(elf_getscn(elf, i), &header) ||
		    (header.sh_flags & SHF_ALLOC))
			relocator->bases[i] = NOWHERE;
	}
	vector_for_each(section, &module->sections)
		if (section->index < relocator->section_count)
			relocator->bases[section->index] = section->address;
}

static bool apply(const struct relocator *relocator, const GElf_Rela *relocation, Elf_Data *symbols,
		  Elf_Data *large_indexes)
{
	const struct relocation_kind *kind = architecture_relocation(
		relocator->architecture, (uint32_t)GELF_R_TYPE(relocation->r_info));
	GElf_Word large_index = 0;
	GElf_Sym symbol;

	if (!kind ||
	    !gelf_getsymshndx(symbols, large_indexes, (int)GELF_R_SYM(relocation->r_info), &symbol,
			      &large_index) ||
	    relocation->r_offset > relocator->size ||
	    kind->size > relocator->size - relocation->r_offset)
		return false;
	size_t index = symbol.st_shndx == SHN_XINDEX ? large_index : symbol.st_shndx;
	uint64_t value = symbol.st_value + (uint64_t)relocation->r_addend;

	if (symbol.st_shndx != SHN_ABS)
		value += index < relocator->section_count ? relocator->bases[index] : NOWHERE;
	if (kind->is_relative)
		value -= relocation->r_offset;
	memcpy(relocator->contents + relocation->r_offset, &value, kind->size);
	return true;
}

static bool apply_all(const struct relocator *relocator, Elf *elf, Elf_Scn *section,
		      const GElf_Shdr *header)
{
	Elf_Scn *symbol_section = elf_getscn(elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL);
	Elf_Data *symbols = elf_getdata(symbol_section, NULL);
	int large = symbols ? elf_scnshndx(symbol_section) : 0;
	Elf_Data *large_indexes =
		large > 0 ? elf_getdata(elf_getscn(elf, (size_t)large), NULL) : NULL;

	if (!relocations || !symbols)
		return false;
	for (size_t i = 0; i < relocations->d_size / sizeof(Elf64_Rela); i++) {
		GElf_Rela relocation;

		if (!gelf_getrela(relocations, (int)i, &relocation) ||
		    !apply(relocator, &relocation, symbols, large_indexes))
			return false;
	}
	return true;
}

bool relocate_section(const struct binary *module, Elf *elf, Elf_Scn *section, uint8_t *contents,
		      size_t size)
{
	struct relocator relocator = {.architecture = module->architecture, .size = size};
	bool is_sound = true;

	if (elf_getshdrnum(elf, &relocator.section_count))
		return false;
	relocator.contents = contents;
	find_bases(&relocator, module, elf);
	for (Elf_Scn *other = NULL; is_sound && (other = elf_nextscn(elf, other));) {
		GElf_Shdr header;

		if (gelf_getshdr(other, &header) && header.sh_type == SHT_RELA &&
		    header.sh_info == elf_ndxscn(section))
			is_sound = apply_all(&relocator, elf, other, &header);
	}
	free(relocator.bases);
	return is_sound;
}
