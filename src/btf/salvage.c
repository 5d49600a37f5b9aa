/*
 * A record's length depends on its kind, so libbpf gives up on all of the BTF at one kind that it
 * does not know. Newer BTF has a layout section with each kind's length. With that, an unknown
 * record becomes an empty one, which keeps the IDs of those after it. Without, the next record
 * cannot be found, and those before it are of use only if none refers past them.
 */
#include "btf/salvage.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <gelf.h>

#include "base/file.h"

enum {
	MAX_BTF_SIZE = 1 << 28,
	LAST_KNOWN_KIND = BTF_KIND_ENUM64,
	/*
	 * The fields of a record's `info` word. They have grown past the 5 and 16 bits that libbpf
	 * may mask them to.
	 */
	KIND_SHIFT = 24,
	KIND_MASK = 0x7f,
	COUNT_MASK = 0xffffff,
};

/* The header of newer BTF. Offsets count from its end. */
struct newer_btf_header {
	uint16_t magic;
	uint8_t version, flags;
	uint32_t size;
	uint32_t types_offset, types_size, strings_offset, strings_size;
	uint32_t layout_offset, layout_size;
};

#define OLD_HEADER_SIZE offsetof(struct newer_btf_header, layout_offset)

/*
 * A row of the layout section: how many bytes follow the struct btf_type of a record of one kind.
 */
struct kind_layout {
	uint8_t fixed_size, element_size;
	uint16_t flags;
};

static const struct kind_layout known_layouts[LAST_KNOWN_KIND + 1] = {
	[BTF_KIND_INT] = {.fixed_size = sizeof(uint32_t)},
	[BTF_KIND_ARRAY] = {.fixed_size = sizeof(struct btf_array)},
	[BTF_KIND_STRUCT] = {.element_size = sizeof(struct btf_member)},
	[BTF_KIND_UNION] = {.element_size = sizeof(struct btf_member)},
	[BTF_KIND_ENUM] = {.element_size = sizeof(struct btf_enum)},
	[BTF_KIND_FUNC_PROTO] = {.element_size = sizeof(struct btf_param)},
	[BTF_KIND_VAR] = {.fixed_size = sizeof(struct btf_var)},
	[BTF_KIND_DATASEC] = {.element_size = sizeof(struct btf_var_secinfo)},
	[BTF_KIND_DECL_TAG] = {.fixed_size = sizeof(struct btf_decl_tag)},
	[BTF_KIND_ENUM64] = {.element_size = sizeof(struct btf_enum64)},
};

struct raw_btf {
	struct newer_btf_header header;
	const char *body; /* what follows the header */
};

static bool read_header(const char *data, size_t size, struct raw_btf *source)
{
	struct newer_btf_header *header = &source->header;

	*header = (struct newer_btf_header){0};
	if (size < OLD_HEADER_SIZE)
		return false;
	memcpy(header, data, OLD_HEADER_SIZE);
	if (header->magic != BTF_MAGIC || header->size < OLD_HEADER_SIZE || header->size > size)
		return false;
	if (header->size >= sizeof(*header))
		memcpy(header, data, sizeof(*header));
	source->body = data + header->size;
	size -= header->size;
	return (uint64_t)header->types_offset + header->types_size <= size &&
	       (uint64_t)header->strings_offset + header->strings_size <= size &&
	       (uint64_t)header->layout_offset + header->layout_size <= size;
}

static bool find_layout(const struct raw_btf *source, uint32_t kind, struct kind_layout *layout)
{
	if (kind <= LAST_KNOWN_KIND)
		*layout = known_layouts[kind];
	else if (kind < source->header.layout_size / sizeof(*layout))
		memcpy(layout, source->body + source->header.layout_offset + kind * sizeof(*layout),
		       sizeof(*layout));
	else
		return false;
	return true;
}

/* The highest ID that a whole and aligned record of a known kind refers to. */
static uint32_t highest_reference(const struct btf_type *raw)
{
	bool has_size = btf_is_int(raw) || btf_is_float(raw) || btf_is_composite(raw) ||
			btf_is_any_enum(raw) || btf_is_datasec(raw);
	uint32_t highest = has_size ? 0 : raw->type;

	if (btf_is_array(raw))
		return LARGER(btf_array(raw)->type, btf_array(raw)->index_type);
	for (uint32_t i = 0; i < btf_vlen(raw); i++) {
		if (btf_is_composite(raw))
			highest = LARGER(highest, btf_members(raw)[i].type);
		else if (btf_is_func_proto(raw))
			highest = LARGER(highest, btf_params(raw)[i].type);
		else if (btf_is_datasec(raw))
			highest = LARGER(highest, btf_var_secinfos(raw)[i].type);
	}
	return highest;
}

/* Appends the records to `out->bytes`, and sets the rest of `out`. */
static enum salvage_result copy_types(const struct raw_btf *source, uint32_t id,
				      struct salvage *out)
{
	/*
	 * An unknown record becomes an empty DATASEC, which converts to an unknown type wherever it
	 * is referred to.
	 */
	static const struct btf_type empty = {.info = BTF_KIND_DATASEC << KIND_SHIFT};
	const char *at = source->body + source->header.types_offset;
	uint32_t highest = 0;

	for (size_t left = source->header.types_size, size; left; at += size, left -= size, id++) {
		struct kind_layout layout;
		struct btf_type start;

		if (left < sizeof(start))
			return SALVAGE_NOTHING_NEW;
		memcpy(&start, at, sizeof(start));
		const uint32_t kind = start.info >> KIND_SHIFT & KIND_MASK;
		const size_t count = start.info & COUNT_MASK;

		if (!find_layout(source, kind, &layout)) {
			out->kind = kind;
			out->id = id;
			return highest < id && out->bytes.length > OLD_HEADER_SIZE
				       ? SALVAGE_START
				       : SALVAGE_IMPOSSIBLE;
		}
		size = sizeof(start) + layout.fixed_size + count * layout.element_size;
		if (kind == BTF_KIND_UNKN || size > left)
			return SALVAGE_NOTHING_NEW;
		if (kind <= LAST_KNOWN_KIND && count <= UINT16_MAX) {
			text_add_bytes(&out->bytes, at, size);
			uint32_t reference = highest_reference(
				(const void *)(out->bytes.data + out->bytes.length - size));

			highest = LARGER(highest, reference);
			continue;
		}
		text_add_bytes(&out->bytes, &empty, sizeof(empty));
		out->kind = out->kind ?: kind;
		out->id = out->id ?: id;
	}
	/* A newer libbpf refuses a header that is longer than it knows. */
	return out->id || source->header.size > OLD_HEADER_SIZE ? SALVAGE_WHOLE
								: SALVAGE_NOTHING_NEW;
}

struct salvage btf_salvage(const void *data, size_t size, uint32_t first_id)
{
	struct salvage salvage = {.result = SALVAGE_NOTHING_NEW};
	struct raw_btf source;

	if (!read_header(data, size, &source))
		return salvage;
	struct newer_btf_header header = source.header;

	text_add_bytes(&salvage.bytes, &header, OLD_HEADER_SIZE);
	salvage.result = copy_types(&source, first_id, &salvage);
	header.size = OLD_HEADER_SIZE;
	header.types_offset = 0;
	header.strings_offset = header.types_size =
		(uint32_t)(salvage.bytes.length - OLD_HEADER_SIZE);
	memcpy(salvage.bytes.data, &header, OLD_HEADER_SIZE);
	text_add_bytes(&salvage.bytes, source.body + source.header.strings_offset,
		       header.strings_size);
	return salvage;
}

static void read_section(Elf *elf, struct text *out)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		bool is_btf = gelf_getshdr(section, &header) &&
			      same_text(elf_strptr(elf, names, header.sh_name), ".BTF");
		const Elf_Data *data = is_btf ? elf_getdata(section, NULL) : NULL;

		if (data && data->d_buf)
			text_add_bytes(out, data->d_buf, data->d_size);
	}
}

void btf_read_bytes(const char *path, struct text *out)
{
	CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (elf && elf_kind(elf) == ELF_K_ELF)
		read_section(elf, out);
	else
		error_destroy(file_read_fd(fd, path, MAX_BTF_SIZE, out));
	elf_end(elf);
}
