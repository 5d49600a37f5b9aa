/*
 * Finds addresses that kallsyms hides, by having the kernel name candidates. Each function gives an
 * address for which the kernel has said that very name, or 0.
 */
#pragma once

#include "elf/symbols.h"
#include "kernel/memory.h"
#include "kernel/symbol_lookup.h"

/* The architecture's anchor, where the kernel's code starts. */
uint64_t hidden_text(struct symbol_lookup *lookup, struct kernel_memory *memory);
/* `symbol` is of `kallsyms`, and the only one of its name in its image. */
uint64_t hidden_symbol(struct symbol_lookup *lookup, struct kernel_memory *memory,
		       struct symbol_table *kallsyms, const struct symbol *symbol, uint64_t text);
