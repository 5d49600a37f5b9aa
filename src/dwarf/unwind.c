#include "dwarf/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "arch/registers.h"

static bool returns_from_top(Dwarf_Frame *frame)
{
	Dwarf_Op storage[3], *operations;
	size_t count;

	/* Where a thread starts, the return address is marked as undefined. */
	if (dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), storage,
				 &operations, &count) != 0 ||
	    count == 0)
		return false;
	return dwarf_frame_cfa(frame, &operations, &count) == 0 && count == 1 &&
	       operations[0].atom == DW_OP_bregx &&
	       operations[0].number == REGISTER_STACK_POINTER &&
	       operations[0].number2 == STACK_ARGUMENTS_OFFSET;
}

bool unwind_return_address_on_top(struct binary *binary, uint64_t address, bool assumed)
{
	Dwarf_CFI *table = dwarf_getcfi_elf(binary->elf);
	CLEANUP_FREE Dwarf_Frame *frame = NULL;

	if (!table)
		return assumed;
	bool answer = dwarf_cfi_addrframe(table, address, &frame) == 0 ? returns_from_top(frame)
								       : assumed;

	dwarf_cfi_end(table);
	return answer;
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
