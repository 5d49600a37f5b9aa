/* The text of /proc/kallsyms, as a symbol table. */
#pragma once

#include "base/error.h"
#include "elf/symbols.h"

struct kallsyms {
	struct arena arena; /* the names */
	struct symbol_table table;
	bool hides_addresses;
};

/* Fills a zeroed `kallsyms`, which needs kallsyms_deinit() after an error too. */
struct error *kallsyms_read(struct kallsyms *kallsyms, const char *path) MUST_CHECK;
void kallsyms_deinit(struct kallsyms *kallsyms);
