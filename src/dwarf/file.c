#include "dwarf/file.h"

#include <gelf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "dwarf/relocate.h"

enum {
	COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
	/* No real section shrinks by more, so a header that claims it is corrupt. */
	MAX_COMPRESSION_RATIO = 1024,
};

const char *section_name(enum section_id id)
{
	static const char *const names[SECTION_COUNT] = {
		[SECTION_INFO] = ".debug_info",
		[SECTION_TYPES] = ".debug_types",
		[SECTION_ABBREV] = ".debug_abbrev",
		[SECTION_STR] = ".debug_str",
		[SECTION_LINE_STR] = ".debug_line_str",
		[SECTION_STR_OFFSETS] = ".debug_str_offsets",
		[SECTION_ADDR] = ".debug_addr",
		[SECTION_ARANGES] = ".debug_aranges",
		[SECTION_LINE] = ".debug_line",
		[SECTION_RANGES] = ".debug_ranges",
		[SECTION_RNGLISTS] = ".debug_rnglists",
		[SECTION_LOC] = ".debug_loc",
		[SECTION_LOCLISTS] = ".debug_loclists",
		[SECTION_FRAME] = ".debug_frame",
		[SECTION_CU_INDEX] = ".debug_cu_index",
		[SECTION_TU_INDEX] = ".debug_tu_index",
	};

	return names[id];
}

struct dwarf_file *dwarf_file_create(struct debug_info *info, struct binary *binary,
				     enum file_role role)
{
	struct dwarf_file *file = arena_new(&info->arena, struct dwarf_file, .info = info,
					    .binary = binary, .role = role);

	vector_push(&info->arena, &info->files, file);
	return file;
}

void dwarf_file_deinit(struct dwarf_file *file)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		free(file->sections[i].copy);
	if (file->role != FILE_MAIN)
		binary_close(file->binary);
}

void note_corruption(const struct dwarf_file *file, const char *format, ...)
{
	struct debug_info *info = file->info;
	CLEANUP_TEXT struct text problem = {0};
	va_list arguments;

	if (info->corruption)
		return;
	va_start(arguments, format);
	text_vprintf(&problem, format, arguments);
	va_end(arguments);
	info->corruption = arena_printf(&info->arena, "%s has corrupt debug info: %s",
					file->binary->path, text_string(&problem));
}

Elf_Scn *find_section(Elf *elf, const char *name, Elf_Scn *previous)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = previous; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(elf, names, header.sh_name);

		if (found && equals(found, name))
			return section;
	}
	return NULL;
}

/* Decompresses a section. NULL if the data does not inflate to exactly `size` bytes. */
static uint8_t *inflate_bytes(uint64_t method, struct bytes packed, uint64_t size)
{
	if (size / MAX_COMPRESSION_RATIO > packed.size)
		return NULL;
	uint8_t *inflated = xreallocarray(NULL, size + 1, 1);
	uLongf length = size;

	if (method == ELFCOMPRESS_ZLIB &&
	    uncompress(inflated, &length, packed.data, packed.size) == Z_OK && length == size)
		return inflated;
	if (method == COMPRESSION_ZSTD &&
	    ZSTD_decompress(inflated, size, packed.data, packed.size) == size)
		return inflated;
	free(inflated);
	return NULL;
}

/* A ".zdebug" section starts with "ZLIB" and a big-endian size, any other with an Elf64_Chdr. */
static uint8_t *inflate_section(struct bytes *bytes, bool is_zdebug)
{
	struct byte_cursor cursor = cursor_at(*bytes, 0);
	uint64_t method = cursor_unsigned(&cursor, 4), size;

	if (is_zdebug) {
		method = ELFCOMPRESS_ZLIB;
		size = __builtin_bswap64(cursor_unsigned(&cursor, 8));
	} else {
		cursor_bytes(&cursor, 4);
		size = cursor_unsigned(&cursor, 8);
		cursor_bytes(&cursor, 8);
	}
	if (cursor.failed)
		return NULL;
	uint8_t *inflated =
		inflate_bytes(method, cursor_bytes(&cursor, cursor_left(&cursor)), size);

	*bytes = (struct bytes){inflated, size};
	return inflated;
}

/* Adds one ELF section to what is loaded under `id`. A .dwo has one for each type unit. */
static bool append_section(struct dwarf_file *file, enum section_id id, Elf_Scn *section,
			   bool is_zdebug)
{
	__auto_type slot = &file->sections[id];
	bool needs_relocation = file->role == FILE_MAIN && file->binary->is_relocatable;
	Elf_Data *data = elf_rawdata(section, NULL);
	CLEANUP_FREE uint8_t *inflated = NULL;
	GElf_Shdr header;

	if (!data || !gelf_getshdr(section, &header))
		return false;
	struct bytes bytes = {data->d_buf, data->d_size};

	if ((is_zdebug || (header.sh_flags & SHF_COMPRESSED)) &&
	    !(inflated = inflate_section(&bytes, is_zdebug)))
		return false;
	size_t before = slot->bytes.size;

	if (!bytes.size)
		return true;
	if (!before && (inflated || !needs_relocation)) {
		slot->bytes = bytes;
		slot->copy = inflated;
		inflated = NULL;
	} else {
		uint8_t *joined = xreallocarray(slot->copy, before + bytes.size, 1);

		if (before && !slot->copy)
			memcpy(joined, slot->bytes.data, before);
		memcpy(joined + before, bytes.data, bytes.size);
		slot->copy = joined;
		slot->bytes = (struct bytes){joined, before + bytes.size};
	}
	return !needs_relocation || relocate_section(file->info->binary, file->binary->elf, section,
						     slot->copy + before, bytes.size);
}

static bool load_section(struct dwarf_file *file, enum section_id id)
{
	const struct bytes *bytes = &file->sections[id].bytes;

	for (int is_zdebug = 0; is_zdebug <= 1 && !bytes->size; is_zdebug++) {
		Elf_Scn *section = NULL;
		char name[32];

		snprintf(name, sizeof(name), "%s%s%s", is_zdebug ? ".z" : ".", section_name(id) + 1,
			 file->role == FILE_SPLIT && id < SECTION_CU_INDEX ? ".dwo" : "");
		while ((section = find_section(file->binary->elf, name, section)))
			if (!append_section(file, id, section, is_zdebug))
				return false;
	}
	bool holds_strings = id == SECTION_STR || id == SECTION_LINE_STR;

	return !holds_strings || !bytes->size || bytes->data[bytes->size - 1] == 0;
}

struct bytes file_section(struct dwarf_file *file, enum section_id id)
{
	if (!file->sections[id].is_loaded && !load_section(file, id)) {
		note_corruption(file, "%s cannot be read", section_name(id));
		file->sections[id].bytes = (struct bytes){0};
	}
	file->sections[id].is_loaded = true;
	return file->sections[id].bytes;
}

void file_release(struct dwarf_file *file, enum section_id id, uint64_t start, uint64_t end)
{
	const uint8_t *data = file->sections[id].bytes.data;
	size_t page = (size_t)getpagesize();

	start += -(uintptr_t)(data + start) % page;
	if (file->binary->is_mapped && !file->package && !file->sections[id].copy && start < end)
		madvise((void *)(data + start), (end - start) / page * page, MADV_DONTNEED);
}

struct string_sections file_strings(struct dwarf_file *file)
{
	struct string_sections strings = {
		.strings = file_section(file, SECTION_STR),
		.line_strings = file_section(file, SECTION_LINE_STR),
		.offsets = file_section(file, SECTION_STR_OFFSETS),
	};

	if (file->role == FILE_MAIN && file->info->shared)
		strings.shared_strings = file_section(file->info->shared, SECTION_STR);
	return strings;
}
