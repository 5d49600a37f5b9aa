#include "dwarf/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "arch/architecture.h"
#include "base/table.h"
#include "dwarf/cursor.h"

static bool returns_from_top(Dwarf_Frame *frame)
{
	Dwarf_Op storage[3], *operations;
	size_t count;

	/*
	 * Where a thread starts, the return address is marked as undefined. One that is still in
	 * its register has no operations either, but not even an array of them.
	 */
	if (dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), storage,
				 &operations, &count) != 0 ||
	    (count == 0 && operations))
		return false;
	return dwarf_frame_cfa(frame, &operations, &count) == 0 && count == 1 &&
	       operations[0].atom == DW_OP_bregx &&
	       operations[0].number == arch->registers->stack_pointer &&
	       operations[0].number2 == arch->return_address_size;
}

static enum frame_state state_by_rules(const struct unwind_table *table, uint64_t address)
{
	CLEANUP_FREE Dwarf_Frame *frame = NULL;

	if (!table->rules || dwarf_cfi_addrframe(table->rules, address, &frame))
		return FRAME_UNKNOWN;
	return returns_from_top(frame) ? FRAME_GONE : FRAME_LIVE;
}

bool unwind_makes_own_frame(struct binary *binary, const struct unwind_range *range, int64_t size)
{
	const uint64_t longest_prologue = 16 * (uint64_t)arch->code->alignment;
	struct code_frame frame;

	for (uint64_t at = range->start; at < SMALLER(range->end, range->start + longest_prologue);
	     at += arch->code->alignment) {
		if (unwind_frame_by_code(binary, range, at, &frame) && frame.from_stack == size)
			return true;
	}
	return false;
}

static bool starts_function(const struct unwind_table *table, const struct unwind_range *range)
{
	CLEANUP_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *operations;
	size_t count;

	if (!table->rules || dwarf_cfi_addrframe(table->rules, range->start, &frame))
		return false;
	return returns_from_top(frame) ||
	       (dwarf_frame_cfa(frame, &operations, &count) == 0 && count == 1 &&
		operations->atom == DW_OP_bregx &&
		operations->number == arch->registers->stack_pointer && operations->number2 &&
		unwind_makes_own_frame(table->binary, range, (int64_t)operations->number2));
}

/* NULL also for a part of a function, which starts with the frame made. */
static const struct unwind_range *function_to_read(const struct unwind_table *table,
						   uint64_t address)
{
	const struct unwind_range *range =
		arch->code->frame_at ? unwind_range_at(table, address) : NULL;

	return range && starts_function(table, range) ? range : NULL;
}

bool unwind_frame_by_code(struct binary *binary, const struct unwind_range *function,
			  uint64_t address, struct code_frame *out)
{
	size_t size = 0;
	const uint8_t *code = binary_bytes_at(binary, function->start, &size);

	return code && arch->code->frame_at(code, SMALLER(size, function->end - function->start),
					    address - function->start, out);
}

enum frame_state unwind_frame_state(const struct unwind_table *table, uint64_t address)
{
	const struct unwind_range *range = function_to_read(table, address);
	struct code_frame frame;

	if (!range)
		return state_by_rules(table, address);
	if (!unwind_frame_by_code(table->binary, range, address, &frame))
		return state_by_rules(table, address) == FRAME_GONE ? FRAME_GONE : FRAME_UNKNOWN;
	return frame.from_stack ? FRAME_LIVE : FRAME_GONE;
}

bool unwind_return_address_on_top(struct binary *binary, uint64_t address, bool assumed)
{
	struct unwind_table table = {.rules = dwarf_getcfi_elf(binary->elf)};
	enum frame_state state = unwind_frame_state(&table, address);

	unwind_table_deinit(&table);
	/* It takes all the table's ranges to let the code correct it, so that is done only now. */
	if (state == FRAME_LIVE && arch->code->frame_at) {
		CLEANUP_ARENA struct arena scratch = {0};

		unwind_table_init(&table, &scratch, binary);
		state = unwind_frame_state(&table, address);
		unwind_table_deinit(&table);
	}
	return state == FRAME_UNKNOWN ? assumed : state == FRAME_GONE;
}

uint64_t unwind_instruction_before(struct binary *binary, uint64_t address)
{
	Dwarf_CFI *table = dwarf_getcfi_elf(binary->elf);
	CLEANUP_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Addr start = 0;

	if (!table)
		return 0;
	if (dwarf_cfi_addrframe(table, address, &frame) == 0)
		dwarf_frame_info(frame, &start, NULL, NULL);
	dwarf_cfi_end(table);
	return start <= address ? start : 0;
}

/* What a CIE says of its FDEs. */
struct fde_form {
	uint8_t encoding;          /* of addresses */
	uint8_t handlers_encoding; /* DW_EH_PE_omit if they have no table of handlers */
};

static uint64_t read_encoded(struct byte_cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)cursor_signed(cursor, 4);
	case DW_EH_PE_udata4:
		return cursor_unsigned(cursor, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_unsigned(cursor, WORD_SIZE);
	default:
		cursor->failed = true;
		return 0;
	}
}

/* `base` plus the cursor's pointer is the address of the next byte. */
static uint64_t read_address(struct byte_cursor *cursor, uint8_t encoding, uint64_t base)
{
	uint64_t here = base + (uintptr_t)cursor->at, value = read_encoded(cursor, encoding);

	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

static struct fde_form read_form(const Dwarf_CIE *cie)
{
	struct byte_cursor data = {.at = cie->augmentation_data,
				   .end = cie->augmentation_data + cie->augmentation_data_size};
	struct fde_form form = {.handlers_encoding = DW_EH_PE_omit};

	for (const char *letter = cie->augmentation; *letter; letter++) {
		uint8_t byte = strchr("LPR", *letter) ? (uint8_t)cursor_unsigned(&data, 1) : 0;

		if (*letter == 'P')
			read_encoded(&data, byte);
		else if (*letter == 'R')
			form.encoding = byte;
		else if (*letter == 'L')
			form.handlers_encoding = byte;
	}
	return form;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct unwind_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/* libdw gives the range of one row, but not that of a whole FDE. */
static void list_ranges(struct unwind_table *table, struct arena *arena, struct binary *binary,
			const struct section *section)
{
	const unsigned char *ident = (const unsigned char *)elf_getident(binary->elf, NULL);
	Elf_Data data = {.d_type = ELF_T_BYTE, .d_version = EV_CURRENT};
	struct table forms = {0};
	Dwarf_CFI_Entry entry;

	data.d_buf = (void *)binary_bytes_at(binary, section->address, &data.d_size);
	for (Dwarf_Off offset = 0, next;
	     data.d_buf && dwarf_next_cfi(ident, &data, true, offset, &next, &entry) == 0;
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			struct fde_form form = read_form(&entry.cie);

			*table_slot(arena, &forms, &offset, sizeof(offset)) =
				arena_copy(arena, &form, sizeof(form));
			continue;
		}
		const struct fde_form *form =
			table_get(&forms, &entry.fde.CIE_pointer, sizeof(offset));
		struct byte_cursor cursor = {.at = entry.fde.start, .end = entry.fde.end};

		if (!form)
			continue;
		uint64_t base = section->address - (uintptr_t)data.d_buf, handlers = 0;
		uint64_t start = read_address(&cursor, form->encoding, base);
		uint64_t size = read_encoded(&cursor, form->encoding);

		if (form->handlers_encoding != DW_EH_PE_omit && cursor_uleb(&cursor))
			handlers = read_address(&cursor, form->handlers_encoding, base);
		if (cursor.failed || start + size <= start)
			continue;
		if (table->ranges.count)
			table->ranges.items[table->ranges.count - 1].next_start = start;
		vector_push(arena, &table->ranges,
			    (struct unwind_range){start, start + size, handlers, 0});
	}
	vector_sort(&table->ranges, compare_ranges);
}

void unwind_table_init(struct unwind_table *table, struct arena *arena, struct binary *binary)
{
	*table = (struct unwind_table){binary, .rules = dwarf_getcfi_elf(binary->elf)};
	vector_for_each(section, &binary->sections) {
		if (equals(section->name, ".eh_frame") && !table->ranges.count)
			list_ranges(table, arena, binary, section);
	}
}

void unwind_table_deinit(struct unwind_table *table)
{
	dwarf_cfi_end(table->rules);
}

static int compare_with_range(const void *key, const void *item)
{
	const uint64_t *address = key;
	const struct unwind_range *range = item;

	return *address < range->start ? -1 : *address >= range->end;
}

const struct unwind_range *unwind_range_at(const struct unwind_table *table, uint64_t address)
{
	if (!table->ranges.count)
		return NULL;
	return bsearch(&address, table->ranges.items, table->ranges.count,
		       sizeof(*table->ranges.items), compare_with_range);
}

void unwind_landing_pads(struct binary *binary, const struct unwind_range *range,
			 struct arena *arena, u64_vector *pads)
{
	size_t size = 0;
	const uint8_t *table =
		range->handlers ? binary_bytes_at(binary, range->handlers, &size) : NULL;

	if (!table)
		return;

	struct byte_cursor cursor = {.at = table, .end = table + size};
	uint8_t encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	uint64_t start =
		encoding == DW_EH_PE_omit
			? range->start
			: read_address(&cursor, encoding, range->handlers - (uintptr_t)table);

	if (cursor_unsigned(&cursor, 1) != DW_EH_PE_omit)
		cursor_uleb(&cursor); /* where the types are */
	encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	size = cursor_uleb(&cursor);
	if (cursor.failed || size > (size_t)(cursor.end - cursor.at))
		return;
	/* A row has the start and the length of some calls, their pad, and an action. */
	for (cursor.end = cursor.at + size; cursor.at < cursor.end && !cursor.failed;) {
		read_encoded(&cursor, encoding);
		read_encoded(&cursor, encoding);

		uint64_t pad = read_encoded(&cursor, encoding);

		cursor_uleb(&cursor);
		if (pad && !cursor.failed)
			vector_push(arena, pads, start + pad);
	}
}
