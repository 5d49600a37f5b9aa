/*
 * The entries through which 32-bit programs make the calls that sys_NAME names. Each call passes
 * one site: an entry goes to one call, even if a glob matches several that could claim it.
 */
#include "resolve/syscall_sites.h"

#include "arch/architecture.h"
#include "base/table.h"
#include "resolve/syscall_names.h"

struct claims {
	struct arena *arena;
	struct table calls; /* the matched ones, as "sys_read" */
	struct table
		taken; /* the symbols that tables give to a matched call, to its 64-bit entry */
	site_vector sites;
};

static const char *name_of(const struct site *native)
{
	return native->symbol->name + strlen(arch->syscalls->prefix);
}

static bool is_native_entry(const struct site *site)
{
	return site->is_syscall && starts_with(site->symbol->name, arch->syscalls->prefix);
}

static const struct symbol *entry_symbol(const struct site *native, const char *name)
{
	const struct symbol *symbol = symbol_table_find(native->image->symbols, name);

	return symbol && image_owns(native->image, symbol) ? symbol : NULL;
}

/*
 * Whether the symbol is another name of the 64-bit entry. kallsyms may hide the addresses that
 * would show it.
 */
static bool is_alias(const struct site *native, const struct symbol *symbol)
{
	enum syscall_abi abi;

	if (!native->image->hides_addresses)
		return symbol->address == native->symbol->address;
	return syscall_takes_nothing(name_of(native)) &&
	       equals(arch->syscalls->of_symbol(symbol->name, &abi),
		      arch->syscalls->of_symbol(native->symbol->name, &abi));
}

static void add_entry(struct claims *claims, const struct site *native,
		      const struct syscall_entry *entry)
{
	const struct symbol *symbol = entry_symbol(native, entry->symbol);

	if (symbol && !is_alias(native, symbol))
		vector_push(
			claims->arena, &claims->sites,
			(struct site){.image = native->image,
				      .symbol = symbol,
				      .function = native->function,
				      .identity = native->identity,
				      .is_syscall = true,
				      .call = native->symbol->name,
				      .compat = arena_copy(claims->arena, entry, sizeof(*entry))});
}

/* A glob that matches socketcall itself sees all its calls under that name. */
static bool is_seen_whole(const struct claims *claims, const struct syscall_entry *entry)
{
	return entry->selector &&
	       table_get_string(&claims->calls, strstr(entry->symbol, SYSCALL_NAME_PREFIX));
}

static void add_listed(struct claims *claims, const struct site *native)
{
	syscall_entry_vector entries = {0};

	arch->syscalls->listed_entries(claims->arena, name_of(native), &entries);
	vector_for_each(entry, &entries) {
		if (is_seen_whole(claims, entry))
			continue;
		*table_slot_string(claims->arena, &claims->taken, entry->symbol) =
			(void *)native->symbol;
		add_entry(claims, native, entry);
	}
}

/*
 * Adds the compat entry of the call's own name. Gives false if the name is only another call's
 * 32-bit form, which no 64-bit program reaches.
 */
static bool add_plain(struct claims *claims, const struct site *native)
{
	syscall_entry_vector listed = {0}, plain = {0};

	if (arch->syscalls->listed_entries(claims->arena, name_of(native), &listed))
		return true;
	arch->syscalls->plain_entries(claims->arena, name_of(native), &plain);
	vector_for_each(entry, &plain) {
		const struct symbol *symbol = entry_symbol(native, entry->symbol);

		if (!symbol)
			continue;
		if (table_get_string(&claims->taken, entry->symbol))
			return false;
		add_entry(claims, native, entry);
		/* A weak stub may be left over from a compat entry that the call no longer has. */
		if (!symbol->is_weak)
			break;
	}
	return true;
}

/* Lets one pass over the DWARF find the parameters of all the entries. */
static void announce_bodies(struct arena *arena, const site_vector *sites)
{
	struct debug_info *debug = NULL;
	string_vector names = {0};
	enum syscall_abi abi;

	vector_for_each(site, sites) {
		const char *call = site->is_syscall
					   ? arch->syscalls->of_symbol(site->symbol->name, &abi)
					   : NULL;

		if (!call)
			continue;
		debug = site->image->debug;
		if (site->compat && site->compat->typed_as)
			call = site->compat->typed_as;
		vector_push(arena, &names, syscall_body_name(arena, call));
	}
	if (debug)
		debug_info_expect_names(debug, &names);
}

static void warn_if_only_compat(struct finder *finder, const struct site *native)
{
	const char *word = arena_printf(&finder->resolver->arena, " %s ", name_of(native));

	if (!finder->spec->point.is_glob && strstr(arch->syscalls->only_compat ?: "", word))
		resolver_warn(finder->resolver,
			      "on %s only 32-bit programs call %s; others use its successor, such "
			      "as openat for open and clone for fork",
			      arch->title, name_of(native));
}

struct error *add_compat_sites(struct finder *finder)
{
	struct claims claims = {.arena = &finder->resolver->arena};
	size_t kept = 0;

	vector_for_each(site, &finder->sites)
		if (is_native_entry(site))
			*table_slot_string(claims.arena, &claims.calls,
					   strstr(site->symbol->name, SYSCALL_NAME_PREFIX)) =
				finder;
	vector_for_each(site, &finder->sites)
		if (is_native_entry(site)) {
			warn_if_only_compat(finder, site);
			add_listed(&claims, site);
		}
	vector_for_each(site, &finder->sites)
		if (!is_native_entry(site) || add_plain(&claims, site))
			finder->sites.items[kept++] = *site;
	finder->sites.count = kept;
	vector_for_each(site, &claims.sites)
		TRY(finder_add_symbol(finder, *site));
	announce_bodies(claims.arena, &finder->sites);
	return NULL;
}
