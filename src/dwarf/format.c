#include "dwarf/format.h"

struct byte_cursor read_contribution(struct byte_cursor *cursor, uint8_t *offset_size)
{
	uint64_t length = cursor_unsigned(cursor, 4);

	*offset_size = 4;
	if (length == DWARF3_LENGTH_64_BIT) {
		*offset_size = 8;
		length = cursor_unsigned(cursor, 8);
	}
	return cursor_at(cursor_bytes(cursor, length), 0);
}

static bool read_header(struct bytes info, uint64_t offset, uint8_t type,
			struct unit_header *header)
{
	struct byte_cursor section = cursor_at(info, offset);
	struct encoding *encoding = &header->encoding;

	*header = (struct unit_header){.offset = offset, .type = type};
	struct byte_cursor unit = read_contribution(&section, &encoding->offset_size);

	encoding->version = (uint16_t)cursor_unsigned(&unit, 2);
	if (encoding->version >= 5) {
		header->type = cursor_byte(&unit);
		encoding->address_size = cursor_byte(&unit);
	}
	header->abbreviations = cursor_unsigned(&unit, encoding->offset_size);
	if (encoding->version < 5)
		encoding->address_size = cursor_byte(&unit);
	if (header->type == DW_UT_skeleton || header->type == DW_UT_split_compile) {
		header->split_id = cursor_unsigned(&unit, 8);
	} else if (header->type == DW_UT_type || header->type == DW_UT_split_type) {
		header->signature = cursor_unsigned(&unit, 8);
		header->type_die = cursor_unsigned(&unit, encoding->offset_size);
	}
	if (unit.failed || encoding->version < 2 || encoding->version > 5 ||
	    header->type < DW_UT_compile || header->type > DW_UT_split_type ||
	    (encoding->address_size != 4 && encoding->address_size != 8))
		return false;
	header->first_die = (uint64_t)(unit.at - info.data);
	header->end = (uint64_t)(unit.end - info.data);
	return true;
}

bool unit_header_read(struct bytes info, uint64_t offset, struct unit_header *header)
{
	return read_header(info, offset, DW_UT_compile, header);
}

bool type_unit_header_read(struct bytes types, uint64_t offset, struct unit_header *header)
{
	return read_header(types, offset, DW_UT_type, header);
}

int form_size(const struct encoding *encoding, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding->address_size;
	case DW_FORM_ref_addr:
		return encoding->version == 2 ? encoding->address_size : encoding->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding->offset_size;
	case DW_FORM_string:
	case DW_FORM_block:
	case DW_FORM_block1:
	case DW_FORM_block2:
	case DW_FORM_block4:
	case DW_FORM_exprloc:
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
	case DW_FORM_indirect:
		return FORM_SIZE_VARIES;
	default:
		return FORM_UNKNOWN;
	}
}

static void read_varying(struct byte_cursor *cursor, struct form_value *value)
{
	switch (value->form) {
	case DW_FORM_string:
		value->block.data = (const uint8_t *)cursor_string(cursor);
		value->block.size = strlen((const char *)value->block.data) + 1;
		break;
	case DW_FORM_block1:
		value->block = cursor_bytes(cursor, cursor_unsigned(cursor, 1));
		break;
	case DW_FORM_block2:
		value->block = cursor_bytes(cursor, cursor_unsigned(cursor, 2));
		break;
	case DW_FORM_block4:
		value->block = cursor_bytes(cursor, cursor_unsigned(cursor, 4));
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		value->block = cursor_bytes(cursor, cursor_uleb(cursor));
		break;
	default:
		value->number = cursor_leb128(cursor, value->form == DW_FORM_sdata);
	}
}

struct form_value form_read(struct byte_cursor *cursor, const struct encoding *encoding,
			    uint64_t form)
{
	while (form == DW_FORM_indirect)
		form = cursor_uleb(cursor);
	struct form_value value = {.form = form, .number = form == DW_FORM_flag_present};
	int size = form_size(encoding, form);

	if (size == FORM_UNKNOWN)
		cursor_fail(cursor);
	else if (size == FORM_SIZE_VARIES)
		read_varying(cursor, &value);
	else if (size > (int)sizeof(value.number))
		value.block = cursor_bytes(cursor, (size_t)size);
	else if (size > 0)
		value.number = cursor_unsigned(cursor, (size_t)size);
	return value;
}

static const char *string_at(struct bytes section, uint64_t offset)
{
	return offset < section.size ? (const char *)section.data + offset : NULL;
}

const char *form_string(const struct string_sections *sections, const struct encoding *encoding,
			uint64_t base, const struct form_value *value)
{
	switch (value->form) {
	case DW_FORM_string:
		return (const char *)value->block.data;
	case DW_FORM_strp:
		return string_at(sections->strings, value->number);
	case DW_FORM_line_strp:
		return string_at(sections->line_strings, value->number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return string_at(sections->shared_strings, value->number);
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index: {
		struct byte_cursor slot =
			cursor_at(sections->offsets, base + value->number * encoding->offset_size);
		uint64_t offset = cursor_unsigned(&slot, encoding->offset_size);

		return slot.failed ? NULL : string_at(sections->strings, offset);
	}
	default:
		return NULL;
	}
}

bool language_is_cxx(uint64_t language)
{
	const uint64_t cxx17 = 0x2a, cxx20 = 0x2b, cxx23 = 0x3a;

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == cxx17 || language == cxx20 || language == cxx23;
}

bool language_is_c_like(uint64_t language)
{
	const uint64_t c17 = 0x2c;

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == c17 || language == DW_LANG_Mips_Assembler;
}
