#include "dwarf/handle.h"

#include <fcntl.h>
#include <gelf.h>

static Elf_Scn *add_section(Elf *elf, size_t name, uint32_t type, struct bytes bytes)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf64_Shdr *header = elf64_getshdr(section);
	Elf_Data *data = elf_newdata(section);

	if (!header || !data)
		return NULL;
	*header = (Elf64_Shdr){.sh_name = (uint32_t)name, .sh_type = type, .sh_size = bytes.size};
	data->d_buf = (void *)bytes.data;
	data->d_size = bytes.size;
	data->d_align = 1;
	return section;
}

static bool fill_elf(struct dwarf_file *file, Elf *elf, const struct bytes sections[SECTION_COUNT])
{
	CLEANUP_TEXT struct text names = {0};
	Elf64_Ehdr *header = elf64_newehdr(elf);
	GElf_Ehdr original;

	if (!header || !gelf_getehdr(file->binary->elf, &original))
		return false;
	memcpy(header->e_ident, original.e_ident, sizeof(header->e_ident));
	header->e_machine = original.e_machine;
	header->e_type = ET_EXEC;
	text_add_char(&names, '\0');
	for (enum section_id id = 0; id < SECTION_COUNT; id++) {
		if (!sections[id].size)
			continue;
		if (!add_section(elf, names.length, SHT_PROGBITS, sections[id]))
			return false;
		text_add_bytes(&names, section_name(id), strlen(section_name(id)) + 1);
	}
	struct bytes table = {arena_copy(&file->info->arena, names.data, names.length),
			      names.length};
	Elf_Scn *last = add_section(elf, 0, SHT_STRTAB, table);

	header->e_shstrndx = (uint16_t)elf_ndxscn(last);
	return last;
}

/* libelf wants an open descriptor even for a file that is never written. */
static Elf *create_empty_elf(void)
{
	CLEANUP_CLOSE int fd = open("/", O_PATH | O_CLOEXEC);
	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);

	elf_cntl(elf, ELF_C_FDDONE);
	return elf;
}

static Dwarf *create(struct dwarf_file *file, const struct bytes sections[SECTION_COUNT])
{
	struct debug_info *info = file->info;
	struct handle *handle = arena_new(&info->arena, struct handle, .file = file);

	vector_push(&info->arena, &info->handles, handle);
	handle->elf = create_empty_elf();
	if (handle->elf && fill_elf(file, handle->elf, sections))
		handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
	if (handle->dwarf)
		table_set_pointer(info, &info->handle_by_dwarf, handle->dwarf, handle);
	else if (handle->elf)
		note_corruption(info, file, "%s", dwarf_errmsg(-1));
	else
		note_failure(info,
			     error_new("cannot read the debug info of %s: too many open files",
				       file->binary->path));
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
