#include "resolve/site.h"

#include <inttypes.h>

#include "arch/architecture.h"
#include "resolve/symbol_names.h"

bool site_is_entry(const struct site *site)
{
	if (site->is_unnamed || site->is_watch)
		return site->is_return;
	return site->offset == 0 && !symbol_is_cold(site->symbol);
}

bool site_knows_result(const struct site *site, bool all)
{
	vector_for_each(exit, &site->breakpoints) {
		if (exit->role != BREAK_ENTRY && exit->role != BREAK_ARRIVAL &&
		    exit->has_result != all)
			return !all;
	}
	return all;
}

const char *site_describe(struct arena *arena, const struct site *site)
{
	if (site->is_tracepoint)
		return site->place.symbol;

	const char *name = symbol_display_name(arena, site->symbol);

	return site->offset ? arena_printf(arena, "%s+0x%" PRIx64, name, site->offset) : name;
}

struct syscall_entry site_syscall_entry(const struct site *site)
{
	struct syscall_entry own = {.symbol = site->symbol->name};

	if (site->compat)
		return *site->compat;
	arch->syscalls->of_symbol(own.symbol, &own.abi);
	return own;
}

bool site_is_syscall_entry(const struct site *site)
{
	enum syscall_abi abi;

	return site->image->kind == IMAGE_VMLINUX && site_is_entry(site) && !site->is_unnamed &&
	       !site_is_inlined(site) && arch->syscalls->of_symbol(site->symbol->name, &abi);
}

bool site_is_compat(const struct site *site)
{
	return site_is_syscall_entry(site) && site_syscall_entry(site).abi != SYSCALL_NATIVE;
}
