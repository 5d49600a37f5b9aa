#include "dwarf/operation.h"

static uint8_t standard_code(uint8_t code)
{
	static const uint8_t standard[UINT8_MAX + 1] = {
		[DW_OP_GNU_implicit_pointer] = DW_OP_implicit_pointer,
		[DW_OP_GNU_entry_value] = DW_OP_entry_value,
		[DW_OP_GNU_const_type] = DW_OP_const_type,
		[DW_OP_GNU_regval_type] = DW_OP_regval_type,
		[DW_OP_GNU_deref_type] = DW_OP_deref_type,
		[DW_OP_GNU_convert] = DW_OP_convert,
		[DW_OP_GNU_reinterpret] = DW_OP_reinterpret,
		[DW_OP_GNU_addr_index] = DW_OP_addrx,
		[DW_OP_GNU_const_index] = DW_OP_constx,
		[DW_OP_GNU_push_tls_address] = DW_OP_form_tls_address,
	};

	return standard[code] ? standard[code] : code;
}

static bool set(struct dwarf_operation *out, uint8_t code, uint64_t first)
{
	out->code = code;
	out->first = first;
	return true;
}

/* Decodes an operation that is a short form of another. False if it is not one. */
static bool read_short_form(struct byte_cursor *cursor, const struct encoding *encoding,
			    struct dwarf_operation *out)
{
	uint8_t code = out->code;

	if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
		return set(out, DW_OP_constu, code - (uint64_t)DW_OP_lit0);
	if (code >= DW_OP_reg0 && code <= DW_OP_reg31)
		return set(out, DW_OP_regx, code - (uint64_t)DW_OP_reg0);
	if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
		out->second = (uint64_t)cursor_sleb(cursor);
		return set(out, DW_OP_bregx, code - (uint64_t)DW_OP_breg0);
	}
	if (code >= DW_OP_const1u && code <= DW_OP_const8s) {
		size_t size = (size_t)1 << (code - DW_OP_const1u) / 2;
		bool is_signed = (code - DW_OP_const1u) % 2;

		return set(out, DW_OP_constu,
			   is_signed ? (uint64_t)cursor_signed(cursor, size)
				     : cursor_unsigned(cursor, size));
	}
	if (code == DW_OP_consts)
		return set(out, DW_OP_constu, (uint64_t)cursor_sleb(cursor));
	if (code == DW_OP_dup || code == DW_OP_over)
		return set(out, DW_OP_pick, code == DW_OP_over);
	if (code == DW_OP_deref)
		return set(out, DW_OP_deref_size, encoding->address_size);
	return code == DW_OP_piece && set(out, DW_OP_bit_piece, 8 * cursor_uleb(cursor));
}

/*
 * A letter for each operand: an unsigned or signed LEB128 (u, s), a size in bytes (1, 4), a signed
 * two-byte jump (j), an address (a), an offset (o), and a block after a LEB128 or a byte (B, b).
 */
static const char *operands_of(uint8_t code)
{
	static const char *const operands[UINT8_MAX + 1] = {
		[DW_OP_addr] = "a",
		[DW_OP_constu] = "u",
		[DW_OP_pick] = "1",
		[DW_OP_plus_uconst] = "u",
		[DW_OP_bra] = "j",
		[DW_OP_skip] = "j",
		[DW_OP_regx] = "u",
		[DW_OP_fbreg] = "s",
		[DW_OP_bregx] = "us",
		[DW_OP_deref_size] = "1",
		[DW_OP_nop] = "",
		[DW_OP_push_object_address] = "",
		[DW_OP_form_tls_address] = "",
		[DW_OP_call_frame_cfa] = "",
		[DW_OP_bit_piece] = "uu",
		[DW_OP_implicit_value] = "B",
		[DW_OP_stack_value] = "",
		[DW_OP_implicit_pointer] = "os",
		[DW_OP_addrx] = "u",
		[DW_OP_constx] = "u",
		[DW_OP_entry_value] = "B",
		[DW_OP_const_type] = "ub",
		[DW_OP_regval_type] = "uu",
		[DW_OP_deref_type] = "1u",
		[DW_OP_convert] = "u",
		[DW_OP_reinterpret] = "u",
		[DW_OP_GNU_uninit] = "",
		[DW_OP_GNU_parameter_ref] = "4",
		[DW_OP_GNU_variable_value] = "o",
	};

	return !operands[code] && code >= DW_OP_drop && code <= DW_OP_ne ? "" : operands[code];
}

static uint64_t read_operand(struct byte_cursor *cursor, const struct encoding *encoding,
			     char letter)
{
	switch (letter) {
	case 'u':
	case 'B':
		return cursor_uleb(cursor);
	case 's':
		return (uint64_t)cursor_sleb(cursor);
	case 'j':
		return (uint64_t)cursor_signed(cursor, 2);
	case 'a':
		return cursor_unsigned(cursor, encoding->address_size);
	case 'o':
		return cursor_unsigned(cursor, (size_t)form_size(encoding, DW_FORM_ref_addr));
	default:
		return cursor_unsigned(cursor, letter == '4' ? 4 : 1);
	}
}

bool operation_read(struct byte_cursor *cursor, const struct encoding *encoding,
		    struct dwarf_operation *out)
{
	*out = (struct dwarf_operation){.code = standard_code(cursor_byte(cursor))};
	if (read_short_form(cursor, encoding, out))
		return !cursor->failed;
	const char *operands = operands_of(out->code);

	for (size_t i = 0; operands && operands[i]; i++) {
		uint64_t number = read_operand(cursor, encoding, operands[i]);

		if (operands[i] == 'B' || operands[i] == 'b')
			out->block = cursor_bytes(cursor, number);
		else
			*(i ? &out->second : &out->first) = number;
	}
	return operands && !cursor->failed;
}
