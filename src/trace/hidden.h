/*
 * Finds addresses that kallsyms hides, by having the kernel name candidates. Each function gives an
 * address for which the kernel has said that very name, or 0.
 */
#pragma once

#include "elf/symbols.h"
#include "trace/namer.h"

/* `_text`, which is also `_stext`. */
uint64_t hidden_text(struct namer *namer);
/* `symbol` is of `kallsyms`, and the only one of its name in its image. */
uint64_t hidden_symbol(struct namer *namer, struct symbol_table *kallsyms,
		       const struct symbol *symbol);
