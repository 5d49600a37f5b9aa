#include "dwarf/cfa_rule.h"

#include "dwarf/operation.h"

enum {
	MAX_REMEMBERED = 16,
	/* Three instructions keep their opcode in the top bits of a byte, and an operand below. */
	PRIMARY_OPCODE_MASK = 0xc0,
};

struct cfa_rule {
	bool is_register; /* the CFA is `base` plus `offset`; otherwise `expression`, if any, gives
			     it */
	uint64_t base, offset;
	struct bytes expression;
};

struct cfi_machine {
	const Dwarf_CIE *cie;
	uint64_t address; /* where the current rule starts to hold */
	struct cfa_rule rule, remembered[MAX_REMEMBERED];
	size_t remembered_count;
};

static uint64_t read_factored_offset(const struct cfi_machine *machine, struct byte_cursor *cursor)
{
	return (uint64_t)cursor_sleb(cursor) * (uint64_t)machine->cie->data_alignment_factor;
}

/* Skips the operands of an instruction that does not bear on the CFA. False if it is unknown. */
static bool skip_register_rule(struct byte_cursor *cursor, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_restore:
	case DW_CFA_GNU_window_save:
		return true;
	case DW_CFA_offset:
	case DW_CFA_restore_extended:
	case DW_CFA_undefined:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		cursor_uleb(cursor);
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_GNU_negative_offset_extended:
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_uleb(cursor);
		cursor_uleb(cursor);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		cursor_uleb(cursor);
		cursor_bytes(cursor, cursor_uleb(cursor));
		return true;
	default:
		return false;
	}
}

/* Runs an instruction that leaves the address as it is. False if it is unknown or out of place. */
static bool change_rule(struct cfi_machine *machine, struct byte_cursor *cursor, uint8_t opcode)
{
	struct cfa_rule *rule = &machine->rule;

	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		*rule = (struct cfa_rule){.is_register = true, .base = cursor_uleb(cursor)};
		rule->offset = opcode == DW_CFA_def_cfa ? cursor_uleb(cursor)
							: read_factored_offset(machine, cursor);
		return true;
	case DW_CFA_def_cfa_register:
		rule->base = cursor_uleb(cursor);
		return rule->is_register;
	case DW_CFA_def_cfa_offset:
		rule->offset = cursor_uleb(cursor);
		return rule->is_register;
	case DW_CFA_def_cfa_offset_sf:
		rule->offset = read_factored_offset(machine, cursor);
		return rule->is_register;
	case DW_CFA_def_cfa_expression:
		*rule = (struct cfa_rule){.expression = cursor_bytes(cursor, cursor_uleb(cursor))};
		return true;
	case DW_CFA_remember_state:
		if (machine->remembered_count == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->remembered_count++] = *rule;
		return true;
	case DW_CFA_restore_state:
		if (!machine->remembered_count)
			return false;
		*rule = machine->remembered[--machine->remembered_count];
		return true;
	default:
		return skip_register_rule(cursor, opcode);
	}
}

/* Runs instructions until they end or move past `address`. False if they are corrupt. */
static bool run_until(struct cfi_machine *machine, struct byte_cursor cursor, uint64_t address)
{
	const uint64_t factor = machine->cie->code_alignment_factor;

	while (cursor_left(&cursor) && machine->address <= address) {
		const uint8_t byte = cursor_byte(&cursor);
		const uint8_t opcode = byte & PRIMARY_OPCODE_MASK ?: byte;

		if (opcode == DW_CFA_advance_loc)
			machine->address += factor * (uint8_t)(byte - opcode);
		else if (opcode == DW_CFA_advance_loc1)
			machine->address += factor * cursor_unsigned(&cursor, 1);
		else if (opcode == DW_CFA_advance_loc2)
			machine->address += factor * cursor_unsigned(&cursor, 2);
		else if (opcode == DW_CFA_advance_loc4)
			machine->address += factor * cursor_unsigned(&cursor, 4);
		else if (!change_rule(machine, &cursor, opcode))
			return false;
	}
	return !cursor.failed;
}

static size_t decode_expression(struct bytes expression, Dwarf_Op rule[MAX_CFA_OPERATIONS])
{
	const struct encoding encoding = {
		.version = 4, .offset_size = 4, .address_size = sizeof(uint64_t)};
	struct byte_cursor cursor = cursor_at(expression, 0);
	struct dwarf_operation operation;
	size_t count = 0;

	while (cursor_left(&cursor)) {
		if (count == MAX_CFA_OPERATIONS || !operation_read(&cursor, &encoding, &operation))
			return 0;
		bool loads_word = operation.code == DW_OP_deref_size &&
				  operation.first == encoding.address_size;

		rule[count++] = (Dwarf_Op){.atom = loads_word ? DW_OP_deref : operation.code,
					   .number = operation.first,
					   .number2 = operation.second};
	}
	return count;
}

size_t cfa_rule_at(const Dwarf_CIE *cie, struct byte_cursor instructions, uint64_t start,
		   uint64_t address, Dwarf_Op rule[MAX_CFA_OPERATIONS])
{
	const struct byte_cursor initial = {.at = cie->initial_instructions,
					    .end = cie->initial_instructions_end};
	struct cfi_machine machine = {.cie = cie, .address = start};

	if (initial.at > initial.end || !run_until(&machine, initial, address) ||
	    !run_until(&machine, instructions, address))
		return 0;
	if (!machine.rule.is_register)
		return decode_expression(machine.rule.expression, rule);
	rule[0] = (Dwarf_Op){
		.atom = DW_OP_bregx, .number = machine.rule.base, .number2 = machine.rule.offset};
	return 1;
}
