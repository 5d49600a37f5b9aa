/* Where the running kernel's symbols are on this boot, even if kallsyms hides that. */
#pragma once

#include "base/table.h"
#include "kernel/kernel.h"
#include "kernel/memory.h"
#include "kernel/symbol_lookup.h"

/* Set `kernel` and leave the rest zero. */
struct kernel_addresses {
	struct kernel *kernel;
	struct symbol_lookup lookup;
	struct kernel_memory memory;
	uint64_t text_address;
	struct arena arena;
	struct table known;
	bool lacks_kprobe_table;
};

void kernel_addresses_deinit(struct kernel_addresses *addresses);
/* After a module has loaded. */
void kernel_addresses_forget_modules(struct kernel_addresses *addresses);
/* Of a symbol that is unique in `module`, or in vmlinux if that is NULL; 0 in an absent module. */
struct error *kernel_address(struct kernel_addresses *addresses, const char *module,
			     const char *name, uint64_t *address) MUST_CHECK;
