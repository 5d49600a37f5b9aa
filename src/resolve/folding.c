#include "resolve/folding.h"

#include "elf/demangle.h"

static const char *doubt_between(struct arena *arena, const char *first, const char *second)
{
	return arena_printf(
		arena, "%s and %s have been folded into one function, so an event may be of either",
		first, second);
}

const char *site_folding_doubt(struct arena *arena, const struct site *site)
{
	const struct instance *instance = site->point.instance;
	CLEANUP_ARENA struct arena scratch = {0};
	symbol_vector symbols = {0};
	const char *first = NULL;

	if (site->sdt || site_is_inlined(site) || (!instance && !is_mangled(site->symbol->name)))
		return NULL;
	symbol_table_all_at(site->image->symbols,
			    instance ? instance->entry : site->symbol->address, &scratch, &symbols);
	for (size_t i = 0; symbols.count > 1 && i < symbols.count; i++) {
		const struct symbol *symbol = symbols.items[i];
		const char *name = demangle(&scratch, symbol->name, DEMANGLE_SHORT);

		/* A version is given by an alias. */
		if (strchr(symbol->name, '@'))
			continue;
		if (name && first && !equals(name, first))
			return doubt_between(arena, first, name);
		if (!name && instance && debug_info_is_another_function(instance, symbol))
			return doubt_between(arena, instance->function->name, symbol->name);
		first = first ?: name;
	}
	return NULL;
}
