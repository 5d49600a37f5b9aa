/*
 * Runs the call frame instructions of one CIE and FDE for the rule that gives the canonical frame
 * address (CFA). The rules for registers are skipped.
 */
#pragma once

#include <elfutils/libdw.h>

#include "dwarf/cursor.h"

enum {
	MAX_CFA_OPERATIONS = 8
};

/*
 * `instructions` are the FDE's, whose code begins at `start`. Writes the rule at `address` in the
 * form that dwarf_frame_cfa() gives, and returns the number of operations; 0 if it is not known.
 */
size_t cfa_rule_at(const Dwarf_CIE *cie, struct byte_cursor instructions, uint64_t start,
		   uint64_t address, Dwarf_Op rule[MAX_CFA_OPERATIONS]);
