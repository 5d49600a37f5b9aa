#include "kernel/hidden_symbols.h"

#include "arch/architecture.h"
#include "bpf/abi.h"
#include "kernel/kallsyms.h"

enum {
	MODULE_AREA_SEARCHED = 512 << 20,
	LARGEST_KERNEL = 1 << 28,
	SMALLEST_PAGE = 4096,
	TASK_BYTES_SEARCHED = 4096,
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

static uint64_t search_fixed_range(struct symbol_lookup *lookup)
{
	struct answer answer;

	for (uint64_t address = arch->kernel->text_lowest; address < arch->kernel->text_highest;
	     address += arch->kernel->text_alignment) {
		if (ask(lookup, address, &answer))
			return answer.start == address ? address : 0;
	}
	return 0;
}

/* Every address from the start of the text to `known`, which is in the kernel, has a name. */
static uint64_t search_below(struct symbol_lookup *lookup, uint64_t known)
{
	uint64_t low = known - LARGEST_KERNEL, high = known;
	struct answer answer;

	while (high - low > 1) {
		const uint64_t middle = low + (high - low) / 2;

		*(ask(lookup, middle, &answer) && !answer.module ? &high : &low) = middle;
	}
	return ask(lookup, high, &answer) && answer.start == high && high % SMALLEST_PAGE == 0
		       ? high
		       : 0;
}

uint64_t hidden_text(struct symbol_lookup *lookup, struct kernel_memory *memory)
{
	if (arch->kernel->text_lowest)
		return search_fixed_range(lookup);

	const uint64_t task = kernel_own_task(memory);
	struct answer answer;

	/* A task points into vmlinux, as to its class of scheduling. */
	for (uint64_t at = 0, word;
	     at < TASK_BYTES_SEARCHED && kernel_read_number(memory, task + at, sizeof(word), &word);
	     at += sizeof(word)) {
		if (word >= KERNEL_ADDRESS_LOWEST && ask(lookup, word, &answer) && !answer.module)
			return search_below(lookup, word);
	}
	return 0;
}

/* kallsyms is in address order even when it shows zeros, so a unique name says which way to go. */
static uint64_t search_vmlinux(struct symbol_lookup *lookup, struct symbol_table *kallsyms,
			       const struct symbol *symbol, uint64_t text)
{
	uint64_t low = text, high = text + LARGEST_KERNEL;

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

/* Modules lie above the kernel's fixed range. With none, they are near the one loaded last. */
static uint64_t module_area(struct symbol_lookup *lookup, struct kernel_memory *memory,
			    struct symbol_table *kallsyms, uint64_t text)
{
	if (arch->kernel->text_highest)
		return arch->kernel->text_highest;

	const struct symbol *list = symbol_table_find(kallsyms, "modules");
	const uint64_t head = list ? search_vmlinux(lookup, kallsyms, list, text) : 0;
	uint64_t near;

	if (!head || !kernel_read_number(memory, head, sizeof(near), &near))
		near = text;
	return near - near % (uint64_t)getpagesize() - MODULE_AREA_SEARCHED / 2;
}

/* A module's parts are whole pages. */
static uint64_t search_modules(struct symbol_lookup *lookup, const struct symbol *symbol,
			       uint64_t start)
{
	uint64_t page = (uint64_t)getpagesize(), found = 0;

	for (uint64_t at = 0; !found && at < MODULE_AREA_SEARCHED; at += page)
		found = search_page(lookup, symbol, start + at, start + at + page);
	return found;
}

uint64_t hidden_symbol(struct symbol_lookup *lookup, struct kernel_memory *memory,
		       struct symbol_table *kallsyms, const struct symbol *symbol, uint64_t text)
{
	return symbol->module
		       ? search_modules(lookup, symbol, module_area(lookup, memory, kallsyms, text))
		       : search_vmlinux(lookup, kallsyms, symbol, text);
}
