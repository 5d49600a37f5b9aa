/*
 * libdw takes only an ELF file, and since 0.189 only sections that were read from one. So it gets a
 * small file in memory, whose sections are pointed at our bytes once libelf has read them.
 */
#include "dwarf/handle.h"

#include <gelf.h>

enum {
	NAME_ROOM = 32 /* for each section */
};

struct stand_in {
	Elf64_Ehdr header;
	Elf64_Shdr sections[1 + SECTION_COUNT + 1];
	char names[NAME_ROOM * SECTION_COUNT];
};

static void write_stand_in(struct stand_in *image, const GElf_Ehdr *original,
			   const struct bytes sections[SECTION_COUNT])
{
	const Elf64_Shdr names = {.sh_type = SHT_STRTAB,
				  .sh_offset = offsetof(struct stand_in, names),
				  .sh_size = sizeof(image->names)};
	uint16_t count = 1;

	for (enum section_id id = 0; id < SECTION_COUNT; id++) {
		if (!sections[id].size)
			continue;
		image->sections[count++] = (Elf64_Shdr){
			.sh_name = NAME_ROOM * id, .sh_type = SHT_PROGBITS, .sh_size = 1};
		strncpy(image->names + (size_t)NAME_ROOM * id, section_name(id), NAME_ROOM - 1);
	}
	image->sections[count] = names;
	image->header = (Elf64_Ehdr){.e_type = ET_EXEC,
				     .e_machine = original->e_machine,
				     .e_version = EV_CURRENT,
				     .e_shoff = offsetof(struct stand_in, sections),
				     .e_ehsize = sizeof(Elf64_Ehdr),
				     .e_shentsize = sizeof(Elf64_Shdr),
				     .e_shnum = count + 1,
				     .e_shstrndx = count};
	memcpy(image->header.e_ident, original->e_ident, sizeof(original->e_ident));
}

static bool point_at(Elf_Data *data, struct bytes bytes)
{
	if (data) {
		data->d_buf = (void *)bytes.data;
		data->d_size = bytes.size;
	}
	return data;
}

static bool open_elf(struct handle *handle, const struct bytes sections[SECTION_COUNT])
{
	struct stand_in *image = arena_alloc(&handle->file->info->arena, 1, sizeof(*image));
	Elf_Scn *section = NULL;
	GElf_Ehdr original;

	if (!gelf_getehdr(handle->file->binary->elf, &original))
		return false;
	write_stand_in(image, &original, sections);
	handle->elf = elf_memory((char *)image, sizeof(*image));
	for (enum section_id id = 0; id < SECTION_COUNT; id++) {
		if (!sections[id].size)
			continue;
		section = elf_nextscn(handle->elf, section);
		if (!point_at(elf_getdata(section, NULL), sections[id]) ||
		    !point_at(elf_rawdata(section, NULL), sections[id]))
			return false;
	}
	return true;
}

static Dwarf *create(struct dwarf_file *file, const struct bytes sections[SECTION_COUNT])
{
	struct debug_info *info = file->info;
	struct handle *handle = arena_new(&info->arena, struct handle, .file = file);

	vector_push(&info->arena, &info->handles, handle);
	if (open_elf(handle, sections))
		handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
	if (handle->dwarf)
		table_set_pointer(info, &info->handle_by_dwarf, handle->dwarf, handle);
	else
		note_corruption(info, file, "%s", dwarf_errmsg(-1));
	return handle->dwarf;
}

static Dwarf *create_for_entries(struct dwarf_file *file, struct bytes entries, struct bytes types)
{
	const struct bytes sections[SECTION_COUNT] = {
		[SECTION_INFO] = entries,
		[SECTION_TYPES] = types,
		[SECTION_ABBREV] = file_section(file, SECTION_ABBREV),
	};

	return create(file, sections);
}

Dwarf *handle_for_unit(struct dwarf_file *file, const struct unit_header *header)
{
	struct bytes unit = {file_section(file, SECTION_INFO).data + header->offset,
			     header->end - header->offset};

	return create_for_entries(file, unit, (struct bytes){0});
}

Dwarf *handle_for_file(struct dwarf_file *file)
{
	if (!file->whole)
		file->whole = create_for_entries(file, file_section(file, SECTION_INFO),
						 file_section(file, SECTION_TYPES));
	return file->whole;
}

Dwarf *handle_for_frames(struct dwarf_file *file, struct bytes frames)
{
	const struct bytes sections[SECTION_COUNT] = {[SECTION_FRAME] = frames};

	return create(file, sections);
}

void handle_deinit(struct handle *handle)
{
	dwarf_end(handle->dwarf);
	elf_end(handle->elf);
}

struct dwarf_file *file_of(struct debug_info *info, Dwarf_CU *cu)
{
	const struct handle *handle =
		table_get_pointer(&info->handle_by_dwarf, dwarf_cu_getdwarf(cu));

	return handle->file;
}
