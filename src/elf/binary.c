#include "elf/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "elf/binary_state.h"
#include "elf/boot_image.h"
#include "elf/decompress.h"
#include "elf/note.h"

enum {
	/* A module's sections start here, with gaps, so that no address means two things. */
	MODULE_BASE = 0x10000,
	MODULE_GAP = 64,
};

struct error *binary_corrupt(const struct binary *binary, const char *what)
{
	return error_hint(error_new("%s is truncated or corrupt: %s", binary->path, what),
			  "copy, download or build it again");
}

static bool is_in_file(const struct binary_state *state, uint64_t offset, uint64_t size)
{
	return offset <= state->size && size <= state->size - offset;
}

/* An aligned array in the file, or NULL. */
static const void *array_at(const struct binary_state *state, uint64_t offset, uint64_t count,
			    size_t entry_size)
{
	size_t alignment = SMALLER(entry_size, sizeof(uint64_t));

	if (count > state->size || offset % alignment ||
	    !is_in_file(state, offset, count * entry_size))
		return NULL;
	return state->image + offset;
}

const void *binary_entries(const struct binary *binary, const Elf64_Shdr *header, size_t entry_size,
			   size_t *count)
{
	*count = header->sh_size / entry_size;
	if (header->sh_type == SHT_NOBITS || header->sh_flags & SHF_COMPRESSED)
		return NULL;
	return array_at(binary->state, header->sh_offset, *count, entry_size);
}

const char *binary_strings(const struct binary *binary, size_t index, size_t *size)
{
	const struct binary_state *state = binary->state;

	if (index >= state->header_count || state->headers[index].sh_type != SHT_STRTAB)
		return NULL;
	const char *strings = binary_entries(binary, &state->headers[index], 1, size);

	return strings && *size && !strings[*size - 1] ? strings : NULL;
}

const Elf64_Shdr *binary_header_of_type(const struct binary *binary, uint32_t type)
{
	for (size_t i = 1; i < binary->state->header_count; i++) {
		if (binary->state->headers[i].sh_type == type)
			return &binary->state->headers[i];
	}
	return NULL;
}

/* The index of the section with this name and with contents in the file, or 0. */
static size_t section_named(const struct binary *binary, const char *name)
{
	const struct binary_state *state = binary->state;

	for (size_t i = 1; i < state->header_count; i++) {
		if (state->headers[i].sh_type != SHT_NOBITS &&
		    equals(state->section_names + state->headers[i].sh_name, name))
			return i;
	}
	return 0;
}

static struct error *not_elf(const struct binary *binary, const uint8_t *start)
{
	struct error *error = error_new("%s is not an ELF file", binary->path);

	if (memcmp(start, "#!", 2) == 0)
		return error_hint(error, "it is a script; probe its interpreter instead");
	if (strstr(binary->path, "vmlinuz") || strstr(binary->path, "bzImage"))
		return error_hint(error, "a boot image has no symbols; use the vmlinux file of "
					 "the kernel's debug package");
	return error;
}

static struct error *take_unpacked(struct binary *binary)
{
	struct binary_state *state = binary->state;

	if (state->unpacked.length < SELFMAG || memcmp(state->unpacked.data, ELFMAG, SELFMAG) != 0)
		return error_new("%s does not unpack to an ELF file", binary->path);
	state->image = (const uint8_t *)state->unpacked.data;
	state->size = state->unpacked.length;
	binary->elf = elf_memory(state->unpacked.data, state->unpacked.length);
	return NULL;
}

static struct error *unpack(struct binary *binary, bool is_boot)
{
	struct binary_state *state = binary->state;
	CLEANUP_TEXT struct text packed = {0};

	TRY(file_read_fd(state->fd, binary->path, MAX_DECOMPRESSED_SIZE, &packed));
	TRY((is_boot ? boot_image_unpack : decompress)(binary->path, (const uint8_t *)packed.data,
						       packed.length, &state->unpacked));
	return take_unpacked(binary);
}

static struct error *cannot_map(const struct binary *binary)
{
	bool lacks_room = errno == ENOMEM;
	struct error *error = error_system(errno, "cannot map %s", binary->path);

	return error_hint(error, lacks_room ? "it needs twice its size in address space, though "
					      "little memory; see ulimit -v"
					    : "its file system must allow shared mappings");
}

/*
 * The kernel plants the breakpoints of any tracer's uprobes in every private mapping of a file, and
 * libelf's is one. Only a shared mapping is sure to hold the file's own code.
 */
static struct error *map_file(struct binary *binary, size_t size)
{
	struct binary_state *state = binary->state;
	const void *image = mmap(NULL, size, PROT_READ, MAP_SHARED, state->fd, 0);

	if (image == MAP_FAILED)
		return cannot_map(binary);
	state->image = image;
	state->size = size;
	binary->is_mapped = true;
	binary->elf = elf_begin(state->fd, ELF_C_READ_MMAP, NULL);
	return NULL;
}

static struct error *load(struct binary *binary, bool takes_boot_image)
{
	struct binary_state *state = binary->state;
	uint8_t magic[BOOT_HEADER_SIZE] = {0};
	struct stat status;

	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	state->fd = open(binary->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (state->fd < 0 || fstat(state->fd, &status) < 0)
		return error_system(errno, "cannot open %s", binary->path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", binary->path);
	if (pread(state->fd, magic, sizeof(magic), 0) < 0)
		return error_system(errno, "cannot read %s", binary->path);
	if (!status.st_size)
		return binary_corrupt(binary, "it is empty");

	elf_version(EV_CURRENT);
	errno = 0;
	if (memcmp(magic, ELFMAG, SELFMAG) == 0)
		TRY(map_file(binary, (size_t)status.st_size));
	else if (is_compressed(magic) || (takes_boot_image && is_boot_image(magic)))
		TRY(unpack(binary, !is_compressed(magic)));
	else
		return not_elf(binary, magic);
	if (binary->elf && elf_rawfile(binary->elf, NULL))
		return NULL;
	return errno == ENOMEM ? cannot_map(binary) : binary_corrupt(binary, elf_errmsg(-1));
}

static struct error *check_header(const struct binary *binary, const Elf64_Ehdr *header)
{
	if (!header)
		return binary_corrupt(binary, "it ends inside its header");
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    !architecture_of_elf(header->e_machine))
		return error_new("%s is for another machine: only 64-bit x86-64 and arm64 "
				 "files can be read",
				 binary->path);
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN && header->e_type != ET_REL)
		return error_new("%s is not a program, a library, a kernel or a module",
				 binary->path);
	if (elf_kind(binary->elf) != ELF_K_ELF ||
	    (header->e_shoff && header->e_shentsize != sizeof(Elf64_Shdr)) ||
	    (header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr)))
		return binary_corrupt(binary, "its header is not valid");
	return NULL;
}

static struct error *read_section_headers(struct binary *binary, const Elf64_Ehdr *header)
{
	struct binary_state *state = binary->state;
	const Elf64_Shdr *first = array_at(state, header->e_shoff, 1, sizeof(*first));
	size_t names_size;

	/* Numbers too large for the file's header are in the first section's. */
	size_t count = header->e_shnum || !first ? header->e_shnum : first->sh_size;

	if (!first || !array_at(state, header->e_shoff, count, sizeof(*first)))
		return binary_corrupt(binary, "its section table lies outside the file");
	state->headers = first;
	state->header_count = count;
	state->section_names = binary_strings(
		binary, header->e_shstrndx == SHN_XINDEX ? first->sh_link : header->e_shstrndx,
		&names_size);
	if (!state->section_names)
		return binary_corrupt(binary, "its sections have no names");
	for (const Elf64_Shdr *section = first; section < first + count; section++) {
		if (section->sh_name >= names_size)
			return binary_corrupt(binary, "a section's name lies outside its table");
		if (section != first && section->sh_type != SHT_NOBITS &&
		    !is_in_file(state, section->sh_offset, section->sh_size))
			return binary_corrupt(
				binary,
				arena_printf(&binary->arena, "section %s lies outside the file",
					     state->section_names + section->sh_name));
	}
	return NULL;
}

static void lay_out_sections(struct binary *binary)
{
	struct binary_state *state = binary->state;
	uint64_t next = MODULE_BASE;

	state->addresses = arena_alloc(&binary->arena, state->header_count, sizeof(uint64_t));
	for (uint32_t i = 1; i < state->header_count; i++) {
		const Elf64_Shdr *header = &state->headers[i];

		/* Thread-local sections are templates, and may share addresses with others. */
		if (!(header->sh_flags & SHF_ALLOC) || header->sh_flags & SHF_TLS)
			continue;
		state->addresses[i] = binary->is_relocatable ? next : header->sh_addr;
		next += (header->sh_size / MODULE_GAP + 2) * MODULE_GAP;
		vector_push(&binary->arena, &binary->sections,
			    (struct section){
				    .name = state->section_names + header->sh_name,
				    .address = state->addresses[i],
				    .size = header->sh_size,
				    .index = i,
				    .is_code = header->sh_flags & SHF_EXECINSTR,
			    });
	}
}

static const char *find_build_id(struct binary *binary)
{
	const struct binary_state *state = binary->state;
	const char *id = NULL;

	for (size_t i = 1; i < state->header_count && !id; i++) {
		const Elf64_Shdr *notes = &state->headers[i];

		if (notes->sh_type == SHT_NOTE)
			id = note_build_id(&binary->arena, state->image + notes->sh_offset,
					   notes->sh_size);
	}
	for (size_t i = 0; i < state->segment_count && !id; i++) {
		const Elf64_Phdr *notes = &state->segments[i];

		if (notes->p_type == PT_NOTE && is_in_file(state, notes->p_offset, notes->p_filesz))
			id = note_build_id(&binary->arena, state->image + notes->p_offset,
					   notes->p_filesz);
	}
	return id;
}

static struct error *read_structure(struct binary *binary)
{
	struct binary_state *state = binary->state;
	const Elf64_Ehdr *header = array_at(state, 0, 1, sizeof(*header));

	TRY(check_header(binary, header));
	binary->architecture = architecture_of_elf(header->e_machine);
	binary->is_relocatable = header->e_type == ET_REL;
	state->segments = array_at(state, header->e_phoff, header->e_phnum, sizeof(Elf64_Phdr));
	if (!state->segments)
		return binary_corrupt(binary, "its program headers lie outside the file");
	state->segment_count = header->e_phnum;
	if (header->e_shoff)
		TRY(read_section_headers(binary, header));
	lay_out_sections(binary);
	binary->build_id = find_build_id(binary);
	binary->has_dwarf = section_named(binary, ".debug_info") ||
			    section_named(binary, ".zdebug_info") ||
			    section_named(binary, ".debug_info.dwo");
	return NULL;
}

static struct error *open_file(const char *path, bool takes_boot_image, struct binary **out)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));
	struct error *error;

	*out = NULL;
	binary->path = arena_strdup(&binary->arena, path);
	binary->state = arena_new(&binary->arena, struct binary_state, .fd = -1);
	error = load(binary, takes_boot_image);
	if (!error)
		error = read_structure(binary);
	if (error) {
		binary_close(binary);
		return error;
	}
	elf_cntl(binary->elf, ELF_C_FDDONE);
	close(binary->state->fd);
	binary->state->fd = -1;
	*out = binary;
	return NULL;
}

struct error *binary_open(const char *path, struct binary **out)
{
	return open_file(path, false, out);
}

struct error *binary_open_code(const char *path, struct binary **out)
{
	return open_file(path, true, out);
}

struct error *binary_open_embedded(struct binary *binary)
{
	size_t size;
	const uint8_t *packed = binary_section_data(binary, ".gnu_debugdata", &size);

	if (!packed || binary->state->embedded)
		return NULL;

	struct binary *embedded = xcalloc(1, sizeof(*embedded));

	embedded->path = arena_printf(&embedded->arena, "the .gnu_debugdata of %s", binary->path);
	embedded->state = arena_new(&embedded->arena, struct binary_state, .fd = -1);

	struct error *error = decompress(embedded->path, packed, size, &embedded->state->unpacked);

	error = error ?: take_unpacked(embedded);
	error = error ?: read_structure(embedded);
	if (error)
		binary_close(embedded);
	else
		binary->state->embedded = embedded;
	return error;
}

struct binary *binary_code_file(struct binary *binary)
{
	struct binary_state *state = binary->state;
	__auto_type find = state->find_code;

	state->find_code = NULL;
	if (find)
		state->code = find(binary);
	return state->code;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	struct binary_state *state = binary->state;

	binary_close(binary->debug);
	binary_close(state->code);
	binary_close(state->embedded);
	for (size_t i = 0; i < ARRAY_SIZE(state->symbols); i++) {
		symbol_table_deinit(&state->symbols[i]);
		free(state->symbols[i].items);
	}
	elf_end(binary->elf);
	if (binary->is_mapped)
		munmap((void *)state->image, state->size);
	text_deinit(&state->unpacked);
	cleanup_close(&state->fd);
	arena_deinit(&binary->arena);
	free(binary);
}

const struct section *binary_section_at(const struct binary *binary, uint64_t address)
{
	vector_for_each(section, &binary->sections) {
		if (address - section->address < section->size)
			return section;
	}
	return NULL;
}

const uint8_t *binary_section_data(struct binary *binary, const char *name, size_t *size)
{
	size_t index = section_named(binary, name);
	Elf_Scn *section = index ? elf_getscn(binary->elf, index) : NULL;
	const Elf64_Shdr *header = section ? elf64_getshdr(section) : NULL;

	*size = 0;
	if (!index && binary->state->needs_code)
		vector_for_each(loaded, &binary->sections)
			if (equals(loaded->name, name) && binary_code_file(binary))
				return binary_section_data(binary->state->code, name, size);
	if (!header || (header->sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
		return NULL;
	const Elf_Data *data = elf_getdata(section, NULL);

	if (!data || !data->d_buf)
		return NULL;
	*size = data->d_size;
	return data->d_buf;
}

/* A linker may leave as 0 the pointers that the loader adjusts: lld does, and ld for a kernel. */
static const uint8_t *with_pointers(struct binary *binary, const struct section *section,
				    const uint8_t *bytes, size_t size)
{
	struct binary_state *state = binary->state;
	const Elf64_Shdr *header = &state->headers[section_named(binary, ".rela.dyn")];
	uint8_t *copy = NULL;
	size_t count = 0;

	if (!state->relocated)
		state->relocated =
			arena_alloc(&binary->arena, state->header_count, sizeof(*state->relocated));
	if (state->relocated[section->index])
		return state->relocated[section->index];

	const Elf64_Rela *entries =
		header->sh_type == SHT_RELA
			? binary_entries(binary, header, sizeof(*entries), &count)
			: NULL;

	for (size_t i = 0; entries && i < count; i++) {
		const uint64_t offset = entries[i].r_offset - section->address;

		if (entries[i].r_info != binary->architecture->elf.own || offset >= size ||
		    size - offset < sizeof(entries->r_addend))
			continue;
		copy = copy ?: arena_copy(&binary->arena, bytes, size);
		memcpy(copy + offset, &entries[i].r_addend, sizeof(entries->r_addend));
	}
	return state->relocated[section->index] = copy ?: bytes;
}

const uint8_t *binary_bytes_at(struct binary *binary, uint64_t address, size_t *size)
{
	const struct binary_state *state = binary->state;
	const struct section *section = binary_section_at(binary, address);
	const uint8_t *bytes = NULL;
	uint64_t offset;

	if (section)
		bytes = binary_entries(binary, &state->headers[section->index], 1, size);
	if (bytes && !section->is_code && !binary->is_relocatable &&
	    address >= KERNEL_ADDRESS_LOWEST)
		bytes = with_pointers(binary, section, bytes, *size);
	if (bytes) {
		*size -= address - section->address;
		return bytes + (address - section->address);
	}
	if (!state->header_count && binary_file_offset(binary, address, &offset) &&
	    offset < state->size) {
		*size = state->size - offset;
		return state->image + offset;
	}
	*size = 0;
	if (section && binary_code_file(binary))
		return binary_bytes_at(state->code, address, size);
	return binary->debug ? binary_bytes_at(binary->debug, address, size) : NULL;
}

uint64_t binary_pointer_at(struct binary *binary, uint64_t address)
{
	const struct section *section = binary_section_at(binary, address);
	size_t size = 0;
	const uint8_t *word = binary_bytes_at(binary, address, &size);
	uint64_t pointer = 0;

	if (size < sizeof(pointer))
		return 0;
	memcpy(&pointer, word, sizeof(pointer));
	if (!pointer && section) {
		const uint64_t at = address - section->address;

		memcpy(&pointer, with_pointers(binary, section, word - at, at + size) + at,
		       sizeof(pointer));
	}
	return pointer;
}

bool binary_file_offset(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	for (size_t i = 0; i < binary->state->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->state->segments[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < binary->state->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->state->segments[i];

		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

const char *binary_debug_link(struct binary *binary)
{
	size_t size;
	const char *name = (const char *)binary_section_data(binary, ".gnu_debuglink", &size);

	return name && *name && strnlen(name, size) < size ? name : NULL;
}

/* The name in a module's .modinfo, which is a run of terminated "key=value" strings. */
static char *declared_module_name(struct binary *binary)
{
	static const char key[] = "name=";
	size_t size, length;
	const char *info = (const char *)binary_section_data(binary, ".modinfo", &size);

	for (size_t at = 0; at < size; at += length + 1) {
		length = strnlen(info + at, size - at);
		if (length > strlen(key) && starts_with(info + at, key))
			return arena_strndup(&binary->arena, info + at + strlen(key),
					     length - strlen(key));
	}
	return NULL;
}

const char *binary_module_name(struct binary *binary)
{
	bool is_module = false;

	vector_for_each(section, &binary->sections)
		is_module |= equals(section->name, ".gnu.linkonce.this_module");
	if (!binary->is_relocatable || !is_module)
		return NULL;
	char *name = declared_module_name(binary);

	/* A file with only the debug info has lost the contents of .modinfo. */
	if (!name) {
		const char *file = basename(binary->path);

		name = arena_strndup(&binary->arena, file, strcspn(file, "."));
	}
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

void binary_let_go_of_file(struct binary *binary)
{
	void *mapped = (void *)binary->state->image;
	size_t size = binary->state->size;
	void *copy = binary->is_mapped ? mmap(NULL, size, PROT_READ | PROT_WRITE,
					      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
				       : MAP_FAILED;

	if (copy != MAP_FAILED)
		mremap(memcpy(copy, mapped, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
		       mapped);
}
