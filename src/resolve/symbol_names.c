#include "resolve/symbol_names.h"

#include "elf/demangle.h"

bool symbol_is_cold(const struct symbol *symbol)
{
	return name_is_cold(symbol->name);
}

bool symbol_is_part(const struct symbol *symbol)
{
	return strstr(symbol->name, ".part.") != NULL;
}

size_t symbol_renamed_length(const struct symbol *symbol)
{
	static const char *const suffixes[] = {".llvm.", ".lto_priv.", ".__uniq.", ".localalias"};
	const char *end = symbol->name + symbol_stem_length(symbol->name);

	for (size_t i = 0; *end && i < ARRAY_SIZE(suffixes);) {
		if (!starts_with(end, suffixes[i])) {
			i++;
			continue;
		}
		end += strlen(suffixes[i]);
		end += strspn(end, "0123456789");
		i = 0;
	}
	return (size_t)(end - symbol->name);
}

bool symbol_is_clone(const struct symbol *symbol)
{
	return symbol->name[symbol_renamed_length(symbol)] == '.';
}

bool symbol_is_function(const struct symbol *symbol)
{
	return symbol->kind != SYMBOL_DATA && !starts_with(symbol->name, "__pfx_") &&
	       !starts_with(symbol->name, "__cfi_") && !symbol_is_cold(symbol);
}

const char *symbol_display_name(struct arena *arena, const struct symbol *symbol)
{
	const char *demangled =
		is_mangled(symbol->name) ? demangle(arena, symbol->name, DEMANGLE_SHORT) : NULL;

	if (demangled)
		return arena_printf(arena, "%s%s", demangled,
				    ends_with(symbol->name, ".cold") ? ".cold" : "");
	return arena_strndup(arena, symbol->name, strcspn(symbol->name, "@"));
}
