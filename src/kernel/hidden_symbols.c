#include "kernel/hidden_symbols.h"

#include "arch/architecture.h"
#include "bpf/abi.h"
#include "kernel/kallsyms.h"

enum {
	MODULE_AREA_SEARCHED = 512 << 20
};

struct answer {
	char name[ABI_SYMBOL_SIZE];
	const char *module; /* points into `name`; NULL in vmlinux */
	uint64_t start, end;
};

/* False if the address has no name. */
static bool ask(struct symbol_lookup *lookup, uint64_t address, struct answer *answer)
{
	struct symbol symbol;

	if (!symbol_lookup_name(lookup, address, answer->name, sizeof(answer->name)) ||
	    !kallsyms_parse_name(answer->name, address, &symbol))
		return false;
	answer->module = symbol.module;
	answer->start = symbol.address;
	answer->end = LARGER(symbol.address + symbol.size, address + 1);
	return true;
}

uint64_t hidden_text(struct symbol_lookup *lookup)
{
	struct answer answer;

	for (uint64_t address = arch->kernel->text_lowest; address < arch->kernel->text_highest;
	     address += arch->kernel->text_alignment) {
		if (ask(lookup, address, &answer))
			return answer.start == address ? address : 0;
	}
	return 0;
}

/* kallsyms is in address order even when it shows zeros, so a unique name says which way to go. */
static uint64_t search_vmlinux(struct symbol_lookup *lookup, struct symbol_table *kallsyms,
			       const struct symbol *symbol)
{
	uint64_t low = hidden_text(lookup), high = arch->kernel->text_highest;

	while (low && low < high) {
		uint64_t middle = low + (high - low) / 2, address = middle;
		const struct symbol *found = NULL;
		struct answer answer;

		while (!found && address < high && ask(lookup, address, &answer) &&
		       !answer.module) {
			if (equals(answer.name, symbol->name))
				return answer.start;
			if (symbol_table_count(kallsyms, answer.name) == 1)
				found = symbol_table_find(kallsyms, answer.name);
			address = answer.end;
		}
		if (found && found < symbol)
			low = address;
		else
			high = middle;
	}
	return 0;
}

/* From the end backwards, since what lies before the first symbol of a part may have no name. */
static uint64_t search_page(struct symbol_lookup *lookup, const struct symbol *symbol,
			    uint64_t start, uint64_t end)
{
	struct answer answer;

	while (end > start && ask(lookup, end - 1, &answer) && answer.module &&
	       equals(answer.module, symbol->module)) {
		if (equals(answer.name, symbol->name))
			return answer.start;
		end = answer.start;
	}
	return 0;
}

/* A module's parts are whole pages, somewhere above the kernel. */
static uint64_t search_modules(struct symbol_lookup *lookup, const struct symbol *symbol)
{
	uint64_t page = (uint64_t)getpagesize(), found = 0;

	for (uint64_t at = 0; !found && at < MODULE_AREA_SEARCHED; at += page)
		found = search_page(lookup, symbol, arch->kernel->text_highest + at,
				    arch->kernel->text_highest + at + page);
	return found;
}

uint64_t hidden_symbol(struct symbol_lookup *lookup, struct symbol_table *kallsyms,
		       const struct symbol *symbol)
{
	if (!arch->kernel->text_lowest)
		return 0;
	return symbol->module ? search_modules(lookup, symbol)
			      : search_vmlinux(lookup, kallsyms, symbol);
}
