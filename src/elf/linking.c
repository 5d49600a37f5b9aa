#include "elf/linking.h"

#include "arch/architecture.h"
#include "arch/instruction.h"
#include "elf/binary_state.h"

static const char *symbol_name(const struct binary *binary, uint32_t section, uint64_t index)
{
	const struct binary_state *state = binary->state;
	size_t count = 0, size = 0;

	if (section >= state->header_count)
		return NULL;

	const Elf64_Sym *symbols =
		binary_entries(binary, &state->headers[section], sizeof(*symbols), &count);
	const char *names = binary_strings(binary, state->headers[section].sh_link, &size);

	return symbols && names && index < count && symbols[index].st_name < size
		       ? names + symbols[index].st_name
		       : NULL;
}

static bool is_in_got(const struct binary *binary, uint64_t address)
{
	const struct section *section = binary_section_at(binary, address);

	return section && starts_with(section->name, ".got");
}

static void add_slot(const struct binary *binary, const Elf64_Shdr *header, const Elf64_Rela *entry,
		     struct arena *arena, got_slot_vector *slots)
{
	uint64_t type = ELF64_R_TYPE(entry->r_info);
	struct got_slot slot = {.address = entry->r_offset,
				.is_ifunc = type == binary->architecture->elf.ifunc};

	if (type == binary->architecture->elf.got || type == binary->architecture->elf.plt)
		slot.name = symbol_name(binary, header->sh_link, ELF64_R_SYM(entry->r_info));
	else if (slot.is_ifunc ||
		 (type == binary->architecture->elf.own && is_in_got(binary, slot.address)))
		slot.target = (uint64_t)entry->r_addend;
	if (slot.name || slot.target)
		vector_push(arena, slots, slot);
}

void linking_slots(const struct binary *binary, struct arena *arena, got_slot_vector *slots)
{
	const struct binary_state *state = binary->state;

	for (size_t i = 1; i < state->header_count; i++) {
		const Elf64_Shdr *header = &state->headers[i];
		size_t count = 0;
		const Elf64_Rela *entries =
			header->sh_type == SHT_RELA && header->sh_flags & SHF_ALLOC
				? binary_entries(binary, header, sizeof(*entries), &count)
				: NULL;

		for (size_t j = 0; entries && j < count; j++)
			add_slot(binary, header, &entries[j], arena, slots);
	}
}

uint64_t linking_slot_of_stub(struct binary *binary, uint64_t address)
{
	CLEANUP_ARENA struct arena scratch = {0};
	size_t size = 0;
	const uint8_t *bytes = binary_bytes_at(binary, address, &size);
	machine_code steps = {0};

	binary->architecture->code->decode_steps(bytes, SMALLER(size, MAX_STUB_SIZE), address,
						 &scratch, &steps);
	vector_for_each(step, &steps) {
		if (step->operation == MACHINE_JUMP)
			return step->to.kind == MACHINE_FIXED ? (uint64_t)step->to.number : 0;
	}
	return 0;
}

const char *linking_import_at(struct binary *binary, uint64_t address)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const struct section *section = binary_section_at(binary, address);
	const uint64_t word = section && starts_with(section->name, ".plt")
				      ? linking_slot_of_stub(binary, address)
				      : address;
	got_slot_vector slots = {0};

	if (is_in_got(binary, word))
		linking_slots(binary, &scratch, &slots);
	vector_for_each(slot, &slots) {
		if (slot->address == word)
			return slot->name;
	}
	return NULL;
}

void linking_needs(const struct binary *binary, struct arena *arena, string_vector *libraries,
		   string_vector *folders)
{
	const Elf64_Shdr *header = binary_header_of_type(binary, SHT_DYNAMIC);
	size_t count = 0, size = 0;
	const Elf64_Dyn *entries =
		header ? binary_entries(binary, header, sizeof(*entries), &count) : NULL;
	const char *texts = entries ? binary_strings(binary, header->sh_link, &size) : NULL;

	for (size_t i = 0; texts && i < count && entries[i].d_tag != DT_NULL; i++) {
		if (entries[i].d_un.d_val >= size)
			continue;
		const char *text = texts + entries[i].d_un.d_val;

		if (entries[i].d_tag == DT_NEEDED)
			vector_push(arena, libraries, text);
		if (entries[i].d_tag != DT_RUNPATH && entries[i].d_tag != DT_RPATH)
			continue;
		for (char *rest = arena_strdup(arena, text); rest;)
			vector_push(arena, folders, strsep(&rest, ":"));
	}
}

static bool may_have_merged_object(const struct binary *file)
{
	const Elf64_Shdr *header = file ? binary_header_of_type(file, SHT_SYMTAB) : NULL;
	size_t count = 0, size = 0, sources = 0;
	const Elf64_Sym *symbols =
		header ? binary_entries(file, header, sizeof(*symbols), &count) : NULL;
	const char *names = symbols ? binary_strings(file, header->sh_link, &size) : NULL;

	for (size_t i = 0; names && i < count; i++) {
		if (ELF64_ST_TYPE(symbols[i].st_info) != STT_FILE || symbols[i].st_name >= size)
			continue;
		if (equals(names + symbols[i].st_name, "ld-temp.o"))
			return true;
		sources++;
	}
	return !sources;
}

bool linking_may_have_merged_units(struct binary *binary)
{
	struct binary_state *state = binary->state;

	if (!state->knows_merging)
		state->may_be_merged = may_have_merged_object(
			binary_header_of_type(binary, SHT_SYMTAB) ? binary : binary->debug);
	state->knows_merging = true;
	return state->may_be_merged;
}
