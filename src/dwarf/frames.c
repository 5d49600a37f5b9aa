/*
 * .eh_frame comes with a search table, and libdw uses it. .debug_frame has none, and libdw would
 * parse and keep every description up to the wanted one. So a light pass lists them, and libdw is
 * given a section of just the one that is needed, behind its common part.
 */
#include "dwarf/frames.h"

#include "arch/registers.h"
#include "dwarf/addresses.h"
#include "dwarf/handle.h"
#include "dwarf/relocate.h"

struct description {
	uint64_t start;
	uint32_t size, offset; /* of the code, and in .debug_frame */
};

struct frame_index {
	struct description *descriptions;
	size_t count;
	struct table cfi_by_offset;
	Dwarf_CFI *exception_frames;
};

struct record {
	struct bytes bytes;
	struct cursor rest; /* after the link to the common part */
	uint64_t common;
	uint8_t offset_size;
	bool is_common;
};

static bool read_record(struct bytes section, uint64_t offset, struct record *record)
{
	struct cursor cursor = cursor_at(section, offset);

	record->rest = read_contribution(&cursor, &record->offset_size);
	if (cursor.failed)
		return false;
	record->bytes =
		(struct bytes){section.data + offset, (size_t)(cursor.at - section.data) - offset};
	record->common = cursor_unsigned(&record->rest, record->offset_size);
	record->is_common = record->rest.failed ||
			    record->common == UINT64_MAX >> (64 - 8 * record->offset_size);
	return true;
}

static void list_descriptions(struct debug_info *info, struct frame_index *index)
{
	const size_t smallest = 8 + 2 * WORD_SIZE;
	struct bytes section = file_section(info->file, SECTION_FRAME);
	struct record record;

	index->descriptions =
		xreallocarray(NULL, section.size / smallest, sizeof(*index->descriptions));
	for (uint64_t offset = 0; offset < section.size; offset += record.bytes.size) {
		if (!read_record(section, offset, &record)) {
			note_corruption(info, info->file, ".debug_frame cannot be read");
			return;
		}
		uint64_t start = cursor_unsigned(&record.rest, WORD_SIZE);
		uint64_t size = cursor_unsigned(&record.rest, WORD_SIZE);

		if (!record.is_common && !record.rest.failed && start)
			index->descriptions[index->count++] =
				(struct description){start, (uint32_t)size, (uint32_t)offset};
	}
}

static Dwarf_CFI *open_exception_frames(struct binary *binary)
{
	Elf_Scn *section = find_section(binary->elf, ".eh_frame", NULL);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (binary->is_relocatable &&
	    (!data || !relocate_section(binary, binary->elf, section, data->d_buf, data->d_size)))
		return NULL;
	return dwarf_getcfi_elf(binary->elf);
}

static Dwarf_CFI *isolate(struct debug_info *info, uint64_t offset)
{
	struct bytes section = file_section(info->file, SECTION_FRAME);
	struct record own, common;

	if (!read_record(section, offset, &own) || !read_record(section, own.common, &common) ||
	    !common.is_common) {
		note_corruption(info, info->file, ".debug_frame cannot be read");
		return NULL;
	}
	size_t size = common.bytes.size + own.bytes.size;
	uint8_t *pair = arena_alloc(&info->arena, size, 1);

	memcpy(pair, common.bytes.data, common.bytes.size);
	memcpy(pair + common.bytes.size, own.bytes.data, own.bytes.size);
	memset(pair + size - cursor_left(&own.rest) - own.offset_size, 0, own.offset_size);
	return dwarf_getcfi(handle_for_frames(info->file, (struct bytes){pair, size}));
}

static Dwarf_CFI *cfi_at(struct debug_info *info, uint64_t address)
{
	struct frame_index *index = info->frames;

	if (!index) {
		index = info->frames = arena_alloc(&info->arena, 1, sizeof(*index));
		list_descriptions(info, index);
		index->exception_frames = open_exception_frames(info->binary);
	}
	for (size_t i = 0; i < index->count; i++) {
		const struct description *description = &index->descriptions[i];

		if (address - description->start >= description->size)
			continue;
		void **slot = table_slot(&info->arena, &index->cfi_by_offset, &description->offset,
					 sizeof(description->offset));

		if (!*slot)
			*slot = isolate(info, description->offset);
		return *slot;
	}
	return index->exception_frames;
}

/* A register and an offset; in a realigned frame, what is stored there. */
static const struct expr *translate(struct arena *arena, const Dwarf_Op *operations, size_t count)
{
	uint64_t number = operations->number, offset = operations->number2;

	if (operations->atom >= DW_OP_breg0 && operations->atom <= DW_OP_breg31) {
		number = operations->atom - (uint64_t)DW_OP_breg0;
		offset = operations->number;
	} else if (operations->atom != DW_OP_bregx) {
		return NULL;
	}
	if (!register_name(number))
		return NULL;
	const struct expr *value =
		expr_offset(arena, expr_leaf(arena, EXPR_REGISTER, number), offset);

	for (size_t i = 1; i < count; i++) {
		if (operations[i].atom == DW_OP_deref)
			value = expr_load(arena, value, WORD_SIZE, SPACE_BY_ADDRESS);
		else if (operations[i].atom == DW_OP_plus_uconst)
			value = expr_offset(arena, value, operations[i].number);
		else
			return NULL;
	}
	return value;
}

const struct expr *frame_address_at(struct debug_info *info, uint64_t address)
{
	CLEANUP_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_cfi_addrframe(cfi_at(info, address), address, &frame) ||
	    dwarf_frame_cfa(frame, &operations, &count) || !count)
		return NULL;
	return translate(&info->arena, operations, count);
}

void frames_deinit(struct debug_info *info)
{
	if (!info->frames)
		return;
	free(info->frames->descriptions);
	dwarf_cfi_end(info->frames->exception_frames);
}

struct error *debug_info_frame(struct debug_info *info, uint64_t address, uint64_t *entry,
			       const struct expr **frame)
{
	struct body *body = body_at_address(info, address);
	const struct expr *before_call = body ? frame_address_at(info, address) : NULL;

	*entry = body ? body_root(body)->instance.entry : 0;
	*frame = before_call
			 ? expr_offset(&info->arena, before_call, -(uint64_t)STACK_ARGUMENTS_OFFSET)
			 : NULL;
	return take_failure(info);
}
