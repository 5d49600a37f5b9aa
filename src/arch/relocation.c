#include "arch/relocation.h"

#include <elf.h>

bool relocation_kind_of(uint32_t type, struct relocation_kind *kind)
{
	*kind = (struct relocation_kind){
		.is_relative = type == R_X86_64_PC32 || type == R_X86_64_PC64,
	};
	switch (type) {
	case R_X86_64_NONE:
		return true;
	case R_X86_64_64:
	case R_X86_64_PC64:
	case R_X86_64_DTPOFF64:
		kind->size = 8;
		return true;
	case R_X86_64_32:
	case R_X86_64_32S:
	case R_X86_64_PC32:
	case R_X86_64_DTPOFF32:
		kind->size = 4;
		return true;
	default:
		return false;
	}
}
