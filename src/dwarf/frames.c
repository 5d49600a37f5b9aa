/*
 * A linked .eh_frame comes with a search table, and libdw looks up an address there. .debug_frame
 * has no table, and libdw would parse and keep every FDE up to the wanted one, which for a vmlinux
 * adds half to the time of a lookup. A module's .eh_frame needs relocating. So for those two a
 * light pass lists the FDEs, and only the instructions of the wanted one are run.
 */
#include "dwarf/frames.h"

#include "arch/registers.h"
#include "dwarf/addresses.h"
#include "dwarf/cfa_rule.h"
#include "dwarf/relocate.h"

struct fde_range {
	uint64_t start;        /* of the code */
	uint32_t size, offset; /* the size of the code, and the FDE's offset in its section */
};

struct fde_list {
	const unsigned char *ident; /* the e_ident of the ELF file */
	Elf_Data section;
	bool is_eh_frame;
	struct fde_range *ranges; /* owned */
	size_t count;
};

struct frame_index {
	struct fde_list debug_frame, module_eh_frame;
	Dwarf_CFI *linked_eh_frame;
};

/* As dwarf_next_cfi(): 0 for a CIE or FDE, 1 at the end of the section, and -1 for corruption. */
static int read_cfi_entry(struct fde_list *list, Dwarf_Off offset, Dwarf_Off *next,
			  Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(list->ident, &list->section, list->is_eh_frame, offset, next, entry);
}

/*
 * Reads the range of code that an FDE starts with, and gives a cursor over what follows. In
 * .debug_frame the range is two addresses. In a module's .eh_frame it is a 32-bit distance from the
 * field itself and a 32-bit size; has_known_encoding() checks that.
 */
static struct byte_cursor read_fde_range(const struct fde_list *list, const Dwarf_FDE *fde,
					 struct fde_range *range)
{
	struct byte_cursor cursor = {.at = fde->start, .end = fde->end};

	if (list->is_eh_frame) {
		range->start = (uint64_t)(fde->start - (const uint8_t *)list->section.d_buf) +
			       (uint64_t)cursor_signed(&cursor, 4);
		range->size = (uint32_t)cursor_unsigned(&cursor, 4);
		cursor_bytes(&cursor, cursor_uleb(&cursor)); /* augmentation data */
	} else {
		range->start = cursor_unsigned(&cursor, WORD_SIZE);
		range->size = (uint32_t)cursor_unsigned(&cursor, WORD_SIZE);
	}
	return cursor;
}

static bool has_known_encoding(const struct fde_list *list, const Dwarf_CIE *cie)
{
	if (!list->is_eh_frame)
		return !*cie->augmentation || equals(cie->augmentation, "S");
	return starts_with(cie->augmentation, "zR") && cie->augmentation_data_size &&
	       cie->augmentation_data[0] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

/* False if the section is corrupt. */
static bool list_fdes(struct fde_list *list, const struct binary *binary, struct bytes section)
{
	const size_t smallest_fde = 16;
	Dwarf_CFI_Entry entry;
	int result;

	if (!section.size)
		return true;
	list->ident = (const unsigned char *)elf_getident(binary->elf, NULL);
	list->section = (Elf_Data){.d_buf = (void *)section.data,
				   .d_type = ELF_T_BYTE,
				   .d_version = EV_CURRENT,
				   .d_size = section.size};
	list->ranges = xreallocarray(NULL, section.size / smallest_fde + 1, sizeof(*list->ranges));
	for (Dwarf_Off offset = 0, next;
	     (result = read_cfi_entry(list, offset, &next, &entry)) == 0; offset = next) {
		struct fde_range range = {.offset = (uint32_t)offset};

		/* The FDE of code that the linker has discarded starts at 0. */
		if (!dwarf_cfi_cie_p(&entry) && !read_fde_range(list, &entry.fde, &range).failed &&
		    range.start)
			list->ranges[list->count++] = range;
	}
	return result > 0;
}

/* A relocated copy of a module's .eh_frame; empty if it has none that can be used. */
static struct bytes load_module_eh_frame(struct debug_info *info)
{
	const struct binary *module = info->binary;
	Elf_Scn *section = find_section(module->elf, ".eh_frame", NULL);
	const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_size)
		return (struct bytes){0};
	uint8_t *copy = arena_copy(&info->arena, data->d_buf, data->d_size);

	if (!relocate_section(module, module->elf, section, copy, data->d_size))
		return (struct bytes){0};
	return (struct bytes){copy, data->d_size};
}

static struct frame_index *frame_index_of(struct debug_info *info)
{
	if (info->frames)
		return info->frames;
	struct frame_index *index =
		arena_new(&info->arena, struct frame_index, .module_eh_frame.is_eh_frame = true);

	if (!list_fdes(&index->debug_frame, info->file->binary,
		       file_section(info->file, SECTION_FRAME)))
		note_corruption(info->file, ".debug_frame cannot be read");
	if (info->binary->is_relocatable)
		list_fdes(&index->module_eh_frame, info->binary, load_module_eh_frame(info));
	else
		index->linked_eh_frame = dwarf_getcfi_elf(info->binary->elf);
	info->frames = index;
	return index;
}

static const struct fde_range *find_fde(const struct fde_list *list, uint64_t address)
{
	for (size_t i = 0; i < list->count; i++)
		if (address - list->ranges[i].start < list->ranges[i].size)
			return &list->ranges[i];
	return NULL;
}

/* A CFA rule is a register and an offset; in a realigned frame, it goes on to load from there. */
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

static const struct expr *cfa_from_fde(struct debug_info *info, struct fde_list *list,
				       struct fde_range range, uint64_t address)
{
	Dwarf_Op rule[MAX_CFA_OPERATIONS];
	Dwarf_CFI_Entry fde, cie;
	Dwarf_Off next;

	if (read_cfi_entry(list, range.offset, &next, &fde) ||
	    fde.fde.CIE_pointer >= list->section.d_size ||
	    read_cfi_entry(list, fde.fde.CIE_pointer, &next, &cie) || !dwarf_cfi_cie_p(&cie)) {
		if (!list->is_eh_frame)
			note_corruption(info->file, ".debug_frame cannot be read");
		return NULL;
	}
	if (!has_known_encoding(list, &cie.cie))
		return NULL;
	struct byte_cursor instructions = read_fde_range(list, &fde.fde, &range);
	size_t count = cfa_rule_at(&cie.cie, instructions, range.start, address, rule);

	return count ? translate(&info->arena, rule, count) : NULL;
}

static const struct expr *cfa_from_libdw(struct debug_info *info, Dwarf_CFI *cfi, uint64_t address)
{
	CLEANUP_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t count;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) ||
	    dwarf_frame_cfa(frame, &rule, &count) || !count)
		return NULL;
	return translate(&info->arena, rule, count);
}

const struct expr *frame_address_at(struct debug_info *info, uint64_t address)
{
	struct frame_index *index = frame_index_of(info);
	struct fde_list *lists[] = {&index->debug_frame, &index->module_eh_frame};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const struct fde_range *range = find_fde(lists[i], address);

		if (range)
			return cfa_from_fde(info, lists[i], *range, address);
	}
	return cfa_from_libdw(info, index->linked_eh_frame, address);
}

bool slot_of(const struct expr *address, struct stack_slot *slot)
{
	*slot = (struct stack_slot){0};
	while (address) {
		if (address->kind == EXPR_LOAD)
			*slot = (struct stack_slot){.offset = (int64_t)address->number,
						    .is_indirect = true};
		else if (address->kind == EXPR_ADD && address->right->kind == EXPR_CONSTANT)
			slot->offset = (int64_t)address->right->number;
		else
			break;
		address = address->left;
	}
	if (!address || address->kind != EXPR_REGISTER)
		return false;
	slot->base = address->number;
	return true;
}

void frames_deinit(struct debug_info *info)
{
	if (!info->frames)
		return;
	free(info->frames->debug_frame.ranges);
	free(info->frames->module_eh_frame.ranges);
	dwarf_cfi_end(info->frames->linked_eh_frame);
}

struct error *debug_info_frame(struct debug_info *info, uint64_t address, uint64_t *entry,
			       const struct expr **frame)
{
	struct body *body = body_at_address(info, address);
	const struct expr *before_call =
		body ? frame_address_at(info, body_is_padding(body, address) ? body->described_entry
									     : address)
		     : NULL;

	*entry = body ? body_root(body)->instance.entry : 0;
	*frame = before_call ? expr_offset(&info->arena, before_call,
					   -(uint64_t)arch->return_address_size)
			     : NULL;
	return take_failure(info);
}
