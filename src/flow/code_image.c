#include "flow/code_image.h"

#include <inttypes.h>

#include "elf/demangle.h"

bool names_cold_part(const char *name, const char *function)
{
	size_t length = strcspn(function, "@");

	return strncmp(name, function, length) == 0 && is_cold_suffix(name + length);
}

const char *extent_name(struct arena *arena, const struct extent *extent)
{
	if (!extent->name)
		return NULL;

	const char *demangled =
		is_mangled(extent->name) ? demangle(arena, extent->name, DEMANGLE_SHORT) : NULL;

	if (demangled)
		return arena_printf(arena, "%s%s", demangled,
				    extent_is_cold(extent) ? ".cold" : "");
	return arena_strndup(arena, extent->name, strcspn(extent->name, "@"));
}

const char *extent_describe(struct arena *arena, const struct extent *extent, uint64_t address)
{
	if (!extent->name)
		return arena_printf(arena, "0x%" PRIx64, address);
	return arena_printf(arena, "%s+0x%" PRIx64, extent_name(arena, extent),
			    address - extent->start);
}
