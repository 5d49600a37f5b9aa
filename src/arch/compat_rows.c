#include "arch/compat_rows.h"

void compat_add_entry(struct arena *arena, struct syscall_entry entry, enum syscall_abi abi,
		      const char *prefix, syscall_entry_vector *found)
{
	entry.symbol = arena_printf(arena, "%s%s", prefix, entry.symbol);
	entry.abi = abi;
	vector_push(arena, found, entry);
}
