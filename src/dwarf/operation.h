/*
 * Decodes the operations of a DWARF expression. libdw does so only for lists that it has read
 * itself, and gives up a whole list at one operation that it does not know.
 */
#pragma once

#include "dwarf/format.h"

/*
 * A decoded operation. Each family of opcodes gets one code: all constants are DW_OP_constu,
 * registers DW_OP_regx and DW_OP_bregx, copies DW_OP_pick, untyped loads DW_OP_deref_size, pieces
 * DW_OP_bit_piece, and GNU's forerunners of DWARF 5 operations are those operations.
 */
struct dwarf_operation {
	uint8_t code;
	uint64_t first, second; /* signed ones are extended */
	struct bytes block;
};

/*
 * Decodes one operation. False if it is cut short, or is unknown, so that its length is unknown
 * too.
 */
bool operation_read(struct byte_cursor *cursor, const struct encoding *encoding,
		    struct dwarf_operation *out);
