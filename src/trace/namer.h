/* Has the kernel name its own addresses, which it does even where kallsyms shows only zeros. */
#pragma once

#include "base/common.h"

/* A zeroed namer is ready; it loads its program when first asked. */
struct namer {
	struct namer_bpf *skeleton;
	bool is_tried;
};

void namer_deinit(struct namer *namer);
/* "vfs_read+0x4/0x90", or "0xffff8881" for no symbol. False if the kernel cannot be asked. */
bool namer_name(struct namer *namer, uint64_t address, char *name, size_t size);
