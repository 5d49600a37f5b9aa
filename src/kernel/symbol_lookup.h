/* Has the kernel name its own addresses, which it does even where kallsyms shows only zeros. */
#pragma once

#include "base/common.h"

/* Zeroed, it is ready; it loads its program when first asked. */
struct symbol_lookup {
	struct symbol_lookup_bpf *skeleton;
	bool is_tried;
};

void symbol_lookup_deinit(struct symbol_lookup *lookup);
/* "vfs_read+0x4/0x90", or "0xffff8881" for no symbol. False if the kernel cannot be asked. */
bool symbol_lookup_name(struct symbol_lookup *lookup, uint64_t address, char *name, size_t size);
