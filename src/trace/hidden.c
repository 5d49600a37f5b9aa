#include "trace/hidden.h"

#include "arch/kernel_text.h"
#include "bpf/abi.h"

enum {
	MODULE_AREA_SEARCHED = 512 << 20
};

struct answer {
	char name[ABI_SYMBOL_SIZE];
	const char *module; /* points into `name`; NULL in vmlinux */
	uint64_t start, end;
};

/* Reads "name+0x4/0x90 [module]". False if the address has no name. */
static bool ask(struct namer *namer, uint64_t address, struct answer *answer)
{
	if (!namer_name(namer, address, answer->name, sizeof(answer->name)))
		return false;

	char *cursor = strchr(answer->name, '+');

	if (!cursor)
		return false;
	*cursor = '\0';
	answer->start = address - strtoull(cursor + 1, &cursor, 16);
	answer->end = answer->start + (*cursor ? strtoull(cursor + 1, &cursor, 16) : 0);
	answer->end = LARGER(answer->end, address + 1);
	answer->module = starts_with(cursor, " [") ? cursor + 2 : NULL;
	if (answer->module)
		cursor[2 + strcspn(answer->module, " ]")] = '\0';
	return true;
}

uint64_t hidden_text(struct namer *namer)
{
	struct answer answer;

	for (uint64_t address = KERNEL_TEXT_LOWEST; address < KERNEL_TEXT_HIGHEST;
	     address += KERNEL_TEXT_ALIGNMENT) {
		if (ask(namer, address, &answer))
			return answer.start == address ? address : 0;
	}
	return 0;
}

/* kallsyms is in address order even when it shows zeros, so a unique name says which way to go. */
static uint64_t search_vmlinux(struct namer *namer, struct symbol_table *kallsyms,
			       const struct symbol *symbol)
{
	uint64_t low = hidden_text(namer), high = KERNEL_TEXT_HIGHEST;

	while (low && low < high) {
		uint64_t middle = low + (high - low) / 2, address = middle;
		const struct symbol *found = NULL;
		struct answer answer;

		while (!found && address < high && ask(namer, address, &answer) && !answer.module) {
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

/* A module's parts each start on a page, somewhere above the kernel. */
static uint64_t search_modules(struct namer *namer, const struct symbol *symbol)
{
	uint64_t page = (uint64_t)getpagesize(), address = KERNEL_TEXT_HIGHEST;

	while (address - KERNEL_TEXT_HIGHEST < MODULE_AREA_SEARCHED) {
		struct answer answer;

		if (!ask(namer, address, &answer) || !answer.module ||
		    !equals(answer.module, symbol->module))
			address += page - address % page;
		else if (equals(answer.name, symbol->name))
			return answer.start;
		else
			address = SMALLER(answer.end, address + page - address % page);
	}
	return 0;
}

uint64_t hidden_symbol(struct namer *namer, struct symbol_table *kallsyms,
		       const struct symbol *symbol)
{
	return symbol->module ? search_modules(namer, symbol)
			      : search_vmlinux(namer, kallsyms, symbol);
}
